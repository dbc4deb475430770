/* `rekey load users` and `rekey load orders`: from CSV files into the orders table. */
#pragma once

#include "commands/orders/request.h"
#include "run/receipts.h"
#include "run/run.h"

/* Fails only for what stops the whole run; each file's outcome is in the run. */
MUST_USE bool load(struct run *run, struct words inputs, const struct load_request *request,
                   rekey_error *error);

/* The two halves of that, for a job: what can be checked before the run begins, and the rest. */
MUST_USE bool load_check_request(const struct load_request *request, rekey_error *error);
MUST_USE bool load_files(struct run *run, struct file_range files,
                         const struct load_request *request, rekey_error *error);

/* Requests with the same purpose go to the same place, and with the same digest too, read their
 * files alike. */
struct terms load_request_terms(const struct load_request *request);
