/* What every command on a store has in common. */
#pragma once

#include "run/run.h"
#include "store/store.h"

struct store_choice {
    const char *location;
    const char *expect_identity; /* may be NULL */
    bool may_create;             /* it draws new UUIDs, or is a dry run of that */
    bool salvage;
};

/* Opens a store that exists, and names it in the report even if that fails. For a run that may
 * create IDs, it refuses one that has gone back: see landmarks.h. */
MUST_USE bool run_open_store(struct run *run, const struct store_choice *choice,
                             struct rekey_store **store, rekey_error *error);

/* For a store that the run opens in its own way. `store` may be NULL. */
MUST_USE bool run_report_store(struct run *run, const char *location, struct rekey_store *store,
                               rekey_error *error);

/* Adds the count and digest of all mappings to the report. */
MUST_USE bool run_report_digest(struct run *run, struct mapping_digest digest, rekey_error *error);

/* Reports one figure for each kind, as in "ids": {"order": {LABEL: 12}}. */
MUST_USE bool run_report_kinds(struct run *run, const struct rekey_store *store, const char *label,
                               const uint64_t counts[KINDS_MAX], rekey_error *error);

/* Accepts NULL. */
void run_close_store(struct run *run, struct rekey_store *store);

/* For messages: order "123" */
struct mapping_name {
    char text[KIND_NAME_MAX + 1 + sizeof(struct short_text)];
};

struct mapping_name mapping_name(const struct rekey_store *store, const struct mapping *mapping);
