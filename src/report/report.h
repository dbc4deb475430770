/* The JSON report of a run. It quotes no cell. */
#pragma once

#include "run/run.h"

/* Settles where the report will go, and lets other runs see that it is spoken for. */
MUST_USE bool report_reserve(struct run *run, const char *name, rekey_error *error);

/* `failure` is what ended the run as a whole, or NULL. */
enum exit_code report_exit_code(const struct run *run, const rekey_error *failure);

/* NULL without memory. */
json_t *report_build(const struct run *run, const rekey_error *failure);

/* False if the report belongs to another run, which holds a lock that this one did not get. */
bool report_is_ours(const struct run *run);

MUST_USE bool report_write(const char *path, const json_t *report, rekey_error *error);

json_t *report_dynamodb(const struct dynamodb_usage *usage);
