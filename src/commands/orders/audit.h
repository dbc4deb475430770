/* `rekey audit`: finds wrong counts, orders without a user and orders stored twice. */
#pragma once

#include "commands/orders/layout.h"
#include "run/run.h"

/* Prints a line for each fault on standard output. The run has findings if any fault is left. */
MUST_USE bool audit(struct run *run, const char *table, bool repair, rekey_error *error);
