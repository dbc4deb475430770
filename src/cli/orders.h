/* The options of the commands that take files to the orders table. */
#pragma once

#include "cli/arguments.h"
#include "commands/orders/request.h"

/* How the rows of a file become users, or orders. */
#define USER_ROW_OPTIONS OPTION_TABLE, OPTION_USER, OPTION_RAW_IDS
#define ORDER_ROW_OPTIONS                                                             \
    USER_ROW_OPTIONS, OPTION_ORDER, OPTION_TIME, OPTION_TIME_FORMAT, OPTION_TIMEZONE, \
        OPTION_SKIP_GUESTS

/* All that describes one load. */
#define LOAD_USERS_OPTIONS USER_ROW_OPTIONS, OPTION_OVERWRITE
#define LOAD_ORDERS_OPTIONS ORDER_ROW_OPTIONS, OPTION_OVERWRITE

/* Borrows from the arguments. */
struct load_request load_request_from(const struct arguments *arguments, bool of_orders);
