/* `rekey audit`: finds the faults of the orders table, and how it differs from any files. */
#pragma once

#include "commands/orders/request.h"
#include "run/run.h"

/* Prints a line for each fault on standard output. The run has findings if any fault is left.
 * Without inputs, only the request's table and `repair` count. */
MUST_USE bool audit(struct run *run, struct words inputs, const struct load_request *request,
                    rekey_error *error);

/* Files that are read alike, as one set of rows. */
struct input_set {
    struct file_range files;
    const struct load_request *request;
};

/* The same in a run that has begun, for one or more sets that go to one table: all of users or all
 * of orders. Files of users are only compared, with no scan of the table. */
MUST_USE bool audit_sets(struct run *run, const struct input_set *sets, size_t count,
                         rekey_error *error);
