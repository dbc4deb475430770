/* Takes mappings from files into a store, if every one of them fits: what `import` and
 * `verify --repair` share. Add them all, check, and if that found nothing, claim. */
#pragma once

#include "commands/mappings/mapping_list.h"
#include "io/spool.h"

/* Start from zeros. */
struct adoption {
    struct findings *findings;
    struct rekey_store *store;
    struct mapping_list all[2]; /* by enum list_order */
    struct spool absent;        /* from the store: each a struct listed, and then its ID */

    /* Optional: is shown each new mapping while they are checked. */
    void (*notice)(void *context, const struct mapping *mapping);
    void *context;

    uint64_t unchanged, repeated, conflicts, absent_count;
    uint64_t to_create[KINDS_MAX], created[KINDS_MAX];
};

/* Unless the run is dry, the caller holds the store's lease: two adoptions at once could give one
 * UUID to two IDs. */
MUST_USE bool adoption_start(struct adoption *adoption, struct findings *findings,
                             struct rekey_store *store, rekey_error *error);

/* Add each mapping to both lists. Two threads may each have one. */
MUST_USE bool adoption_add(struct adoption *adoption, enum list_order order,
                           const struct mapping *mapping, const struct run_file *file,
                           uint64_t line, rekey_error *error);

/* Each conflict becomes a finding. So does an item of the store that is no mapping: it may hold one
 * of the IDs or UUIDs. */
MUST_USE bool adoption_check(struct adoption *adoption, rekey_error *error);

/* In a dry run, only fails where that would. */
MUST_USE bool adoption_claim(struct adoption *adoption, rekey_error *error);

/* Adds its counts to the report's `mappings`, and frees it. Passes on `ok`, and keeps its error if
 * that is false. */
MUST_USE bool adoption_end(struct adoption *adoption, bool ok, rekey_error *error);
