/* `rekey audit`: finds wrong counts, orders without a user and orders stored twice. */
#pragma once

#include "commands/orders/request.h"
#include "run/run.h"

/* Prints a line for each fault on standard output. The run has findings if any fault is left. */
MUST_USE bool audit(struct run *run, const char *table, bool repair, rekey_error *error);

/* The same in a run that has begun, and against these files of orders. */
MUST_USE bool audit_files(struct run *run, struct file_range files,
                          const struct load_request *request, rekey_error *error);
