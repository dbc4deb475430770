/* `rekey run` and `rekey verify --job`: a whole system's tables, in one run. */
#pragma once

#include "commands/job/description.h"

/* These fail only for what stops the whole run; each file's outcome is in the run. */
MUST_USE bool job_run(struct run *run, const struct job *job, rekey_error *error);
MUST_USE bool job_verify(struct run *run, const struct job *job, bool repair, rekey_error *error);
