/* What every job on a store has in common. */
#pragma once

#include "rewrite/batch.h"

struct store_choice {
    const char *location;
    const char *expect_identity; /* may be NULL */
};

/* Opens a store that exists, and names it in the report even if that fails. */
MUST_USE bool store_job_open(struct run *run, const struct store_choice *choice,
                             struct rekey_store **store, rekey_error *error);

/* Accepts NULL. Passes on `ok`, the outcome so far, and keeps its error if that is false. */
MUST_USE bool store_job_close(struct run *run, struct rekey_store *store, bool ok,
                              rekey_error *error);

/* Reports the counts of each ID column, added up by kind. */
MUST_USE bool store_job_report_ids(struct run *run, const struct id_columns *ids,
                                   const struct id_counts *counts, rekey_error *error);
