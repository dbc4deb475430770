/* What each form of store provides. Only this folder calls these; store.h has the full contracts.
 */
#pragma once

#include "store/types.h"

struct backend;

struct backend_calls {
    /* Replaces `text` with the newest settings, by a consistent read. On entry `revision` is the
     * newest that the caller has, or 0; where there is no newer one, both are left as they are. */
    bool (*read_settings)(struct backend *backend, uint64_t *revision, struct buffer *text,
                          rekey_error *error);

    /* Stores `text` durably unless that revision is taken. Losing is no failure. Only before
     * the first claim of a mapping. */
    bool (*claim_settings)(struct backend *backend, uint64_t revision, struct slice text,
                           rekey_error *error);

    /* Brings the store to the newest format. NULL if there is only one. */
    bool (*upgrade)(struct backend *backend, rekey_error *error);

    bool (*find)(struct backend *backend, const struct settings *settings, struct mapping *mappings,
                 size_t count, rekey_error *error);

    /* Settles the mappings that are not settled yet, calling mappings_propose() when it needs
     * candidates. It may leave some unsettled, as on seeing settings newer than `settings`. The
     * caller then reloads those and asks again, which is how a freeze reaches a running job. */
    bool (*claim)(struct backend *backend, const struct settings *settings,
                  struct mapping *mappings, size_t count, rekey_error *error);

    bool (*take_lease)(struct backend *backend, rekey_error *error);

    bool (*sync)(struct backend *backend, rekey_error *error);

    /* Fails unless the store that was opened is still the one at its location. */
    bool (*check_in_place)(struct backend *backend, rekey_error *error);

    bool (*scan)(struct backend *backend, const struct settings *settings,
                 const struct store_visitor *visitor, rekey_error *error);

    /* Adds up the mappings of each kind, or sets `known` to false if that would take a scan. NULL
     * if it always would. */
    bool (*count)(struct backend *backend, uint64_t counts[KINDS_MAX], bool *known,
                  rekey_error *error);

    /* Guards a store that others made as rekey would its own. NULL if there is nothing to do. */
    bool (*protect)(struct backend *backend, rekey_error *error);

    /* Before settings that add the kinds from number `first_new` on: refuses them if mappings that
     * are already there could be given a second UUID. `kinds_given` is false for the default kinds.
     * NULL if only rekey writes to the store. */
    bool (*check_adoption)(struct backend *backend, const struct settings *proposed,
                           size_t first_new, bool kinds_given, rekey_error *error);

    /* Deletes the store itself. Only close may follow. */
    bool (*destroy)(struct backend *backend, rekey_error *error);

    void (*close)(struct backend *backend);
};

/* The first member of each form's own struct. */
struct backend {
    const struct backend_calls *calls;
    struct dynamodb *dynamodb; /* NULL in a folder, as is the region */
    const char *region;
    _Atomic unsigned format;    /* of a folder's files; 0 in a table */
    bool any_region_may_create; /* a strongly consistent global table */
};

#define FAIL_REPLACED(error)                                                                     \
    FAIL(error, "it was removed or replaced while it was in use, so its UUIDs cannot be relied " \
                "on; once the right store is in place, run this again")

#define FAIL_LEASED(error)          \
    FAIL_AS(error, REKEY_TRY_LATER, \
            "another import, repair or restore is at work on it; try again when that has ended")

bool folder_store_has_file(const char *folder, const char *path);

/* Defaults have been filled into `options`, which outlives the backend. */
MUST_USE bool folder_store_open(const char *path, enum store_mode mode,
                                const struct store_options *options, struct backend **backend,
                                rekey_error *error);
MUST_USE bool table_store_open(const char *table, enum store_mode mode,
                               const struct store_options *options, struct backend **backend,
                               rekey_error *error);
