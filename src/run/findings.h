/* What a check has found: the first few are said, and all are listed in the work folder. */
#pragma once

#include "io/spool.h"
#include "run/run.h"

/* For one thread at a time. */
struct findings {
    struct run *run;
    struct path log_path;
    struct spool log;
    uint64_t count;
};

/* Calls run_begin(). The report and the log are called after both the subject and the job, as in
 * new.csv.verify.log, so that they replace no other job's. */
MUST_USE bool findings_begin(struct findings *findings, struct run *run, const char *subject,
                             const char *job, rekey_error *error);

MUST_USE PRINTF_LIKE(3) bool findings_add(struct findings *findings, rekey_error *error,
                                          const char *format, ...);

/* Writes the log, or after a clean run removes a stale one, and frees the findings. Passes on `ok`,
 * the outcome so far, and keeps its error if that is false. */
MUST_USE bool findings_end(struct findings *findings, bool ok, rekey_error *error);
