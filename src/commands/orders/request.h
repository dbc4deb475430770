/* What a load is asked to do, or an audit to hold the table against. */
#pragma once

#include "run/options.h"

struct load_request {
    const char *table;
    bool of_orders; /* else of users, who need only the first of these columns */
    const char *user_column, *order_column;
    struct words time_columns, time_formats;
    const char *timezone;
    bool raw_ids, skip_guests;
    struct shard shard; /* of the users */

    bool overwrite; /* for a load */
    bool repair;    /* for an audit */
};
