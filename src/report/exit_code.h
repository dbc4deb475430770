/* How a run ended, in one number. */
#pragma once

#include "run/run.h"

enum exit_code {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_FINDINGS = 3,
    EXIT_TRY_LATER = 75
};

enum exit_code exit_code_for(rekey_status failure);

/* The worst of all its files'. `failure` is what ended the run as a whole, or NULL. */
enum exit_code exit_code_of_run(const struct run *run, const rekey_error *failure);
