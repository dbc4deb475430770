/* An open store, and what the files behind store.h share: store.c opens it and has its settings,
 * and claims.c, scans.c and copies.c do the rest. */
#pragma once

#include "base/vector.h"
#include "store/backend.h"
#include "store/digest.h"

#include <pthread.h>

struct rekey_store {
    char *location;
    struct store_options options;
    struct backend *backend;

    _Atomic(struct settings *) settings;
    const struct settings *refusing; /* see store_keep_refusing() */
    pthread_mutex_t reloading;
    /* All that were loaded, since callers may still use them. */
    VECTOR(struct settings *) revisions;
    _Atomic double seen_in_place_at;

    bool leased;
    struct landmark_keeper keeper;
    pthread_mutex_t picking; /* guards the rest */
    struct landmark_picks picks;
    uint64_t kept_version;
    bool keeping; /* a thread is at it */
    pthread_cond_t keeping_ended;
};

/* With no backend yet. NULL without memory. */
struct rekey_store *store_new(const char *location, const struct store_options *options);

/* Passes on `ok`, and names the store in the error if that is false. */
MUST_USE bool store_checked(const struct rekey_store *store, bool ok, rekey_error *error);

/* Fails unless the store is still the one at its location. */
MUST_USE bool store_check_in_place(struct rekey_store *store, rekey_error *error);

/* ---- These leave store_checked() to the caller ---- */

MUST_USE bool store_open_backend(struct rekey_store *store, enum store_mode mode,
                                 rekey_error *error);
MUST_USE bool store_reload_settings(struct rekey_store *store, rekey_error *error);
MUST_USE bool store_put_into_force(struct rekey_store *store, const struct settings_change *change,
                                   rekey_error *error);

/* The work of store_digest(). */
MUST_USE bool store_scan_for_digest(struct rekey_store *store, struct mapping_digest *digest,
                                    rekey_error *error);

/* For store_visitor.fault. */
bool store_fail_on_fault(void *context, const char *problem, rekey_error *error);

/* Fails unless an unfinished copy that others have filled holds what it should. */
MUST_USE bool store_take_over_copy(struct rekey_store *store, rekey_error *error);
