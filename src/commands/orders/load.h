/* `rekey load users` and `rekey load orders`: from CSV files into the orders table. */
#pragma once

#include "commands/orders/layout.h"
#include "run/run.h"

struct load_request {
    struct words inputs;
    const char *table;
    bool of_orders; /* else of users, who need only the first of these columns */
    const char *user_column, *order_column, *time_column;
    struct words time_formats;
    const char *timezone;
    bool raw_ids, overwrite;
};

/* Fails only for what stops the whole run; each file's outcome is in the run. */
MUST_USE bool load(struct run *run, const struct load_request *request, rekey_error *error);
