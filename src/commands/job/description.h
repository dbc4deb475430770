/* What a job file says. */
#pragma once

#include "commands/orders/request.h"
#include "commands/translate/rewriting.h"

enum load_step {
    LOAD_USERS,
    LOAD_ORDERS,
    LOAD_STEPS
};

struct job_load {
    bool wanted;
    struct load_request request;
    struct run_options options;
};

struct job_table {
    struct words files; /* patterns */
    struct column_options columns;
    struct run_options options;
    struct job_load loads[LOAD_STEPS];
};

struct job {
    const char *file; /* that describes it */
    const char *input, *out_dir;
    struct words ignore;
    struct store_choice store;
    struct job_table *tables;
    size_t table_count;
};
