/* What a check has found: the first few are said, and all are listed in the work folder. */
#pragma once

#include "run/problems.h"
#include "run/run.h"

/* For one thread at a time. */
struct findings {
    struct run *run;
    struct problems problems;
    struct path log_path;
};

/* Calls run_begin_on(). The log is called like the report, as in new.csv.verify.log. */
MUST_USE bool findings_begin(struct findings *findings, struct run *run, const char *subject,
                             rekey_error *error);

MUST_USE PRINTF_LIKE(3) bool findings_add(struct findings *findings, rekey_error *error,
                                          const char *format, ...);

static inline uint64_t findings_count(const struct findings *findings) {
    return findings->problems.count;
}

/* Writes the log, or after a clean run removes a stale one, and frees the findings. Passes on `ok`,
 * the outcome so far, and keeps its error if that is false. */
MUST_USE bool findings_end(struct findings *findings, bool ok, rekey_error *error);
