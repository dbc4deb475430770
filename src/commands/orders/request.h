/* What a load is asked to do. */
#pragma once

#include "commands/orders/layout.h"
#include "run/run.h"

struct load_request {

    const char *table;
    bool of_orders; /* else of users, who need only the first of these columns */
    const char *user_column, *order_column, *time_column;
    struct words time_formats;
    const char *timezone;
    bool raw_ids, overwrite;
};
