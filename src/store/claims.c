/* Who may create IDs, and when a claim may be relied on. */
#include "base/clock.h"
#include "store/handle.h"
#include "store/store.h"

#define IN_PLACE_SECONDS 1.0

bool store_find(struct rekey_store *store, struct mapping *mappings, size_t count,
                rekey_error *error) {
    struct backend *backend = store->backend;
    return store_checked(
        store, backend->calls->find(backend, store->settings, mappings, count, error), error);
}

static bool may_create(const struct rekey_store *store, const struct settings *settings,
                       rekey_error *error) {
    const struct backend *backend = store->backend;
    settings = store->refusing ? store->refusing : settings;
    if (settings->frozen)
        return FAIL(error, "it is frozen, and a new ID is needed; use the store that replaced it, "
                           "or run: rekey freeze --undo");
    if (settings->region && backend->region && strcmp(settings->region, backend->region) != 0 &&
        !backend->any_region_may_create)
        return FAIL(error,
                    "new IDs may be created only in region %s, not %s: two regions could both win "
                    "an ID. Set AWS_REGION=%s",
                    settings->region, backend->region, settings->region);
    return true;
}

bool store_may_create(const struct rekey_store *store, rekey_error *error) {
    return store_checked(store, may_create(store, store->settings, error), error);
}

bool store_keep_refusing(struct rekey_store *store) {
    if (!may_create(store, store->settings, &(rekey_error){0}))
        store->refusing = store->settings;
    return store->refusing;
}

bool store_take_lease(struct rekey_store *store, rekey_error *error) {
    store->leased = store->backend->calls->take_lease(store->backend, error);
    return store_checked(store, store->leased, error);
}

static bool claim(struct rekey_store *store, struct mapping *mappings, size_t count,
                  rekey_error *error) {
    struct backend *backend = store->backend;
    for (;;) {
        const struct settings *settings = store->settings;
        rekey_error refusal;
        bool allowed = may_create(store, settings, &refusal);
        if (!(allowed ? backend->calls->claim : backend->calls->find)(backend, settings, mappings,
                                                                      count, error))
            return false;
        if (mappings_all_settled(mappings, count))
            return true;
        if (!store_reload_settings(store, error))
            return false;
        if (!allowed && store->settings == settings) {
            *error = refusal;
            return false;
        }
    }
}

bool store_claim(struct rekey_store *store, struct mapping *mappings, size_t count,
                 rekey_error *error) {
    bool ok = claim(store, mappings, count, error);
    if (ok && store->keeper.keep) {
        pthread_mutex_lock(&store->picking);
        landmark_picks_add(&store->picks, mappings, count, store->leased);
        pthread_mutex_unlock(&store->picking);
    }
    return store_checked(store, ok, error);
}

bool store_check_in_place(struct rekey_store *store, rekey_error *error) {
    double now = clock_now();
    bool ok = store->backend->calls->check_in_place(store->backend, error);
    store->seen_in_place_at = ok ? now : -IN_PLACE_SECONDS;
    return store_checked(store, ok, error);
}

static bool make_durable(struct rekey_store *store, rekey_error *error) {
    struct backend *backend = store->backend;
    return store_checked(store, backend->calls->sync(backend, error), error);
}

void store_keep_landmarks(struct rekey_store *store, struct landmark_keeper keeper) {
    store->keeper = keeper;
}

/* With `picking` locked. They are copied first, so that all are durable when they are kept. */
static bool commit_and_keep(struct rekey_store *store, rekey_error *error) {
    struct landmark_picks picks = store->picks;
    store->keeping = true;
    pthread_mutex_unlock(&store->picking);
    bool ok = make_durable(store, error) && store_check_in_place(store, error) &&
              store->keeper.keep(store->keeper.context, store->settings, &picks, error);
    pthread_mutex_lock(&store->picking);
    if (ok)
        store->kept_version = picks.version;
    store->keeping = false;
    pthread_cond_broadcast(&store->keeping_ended);
    return ok;
}

/* Makes the claims so far durable, too. One caller does that for all who wait with it. */
static bool keep_landmarks(struct rekey_store *store, rekey_error *error) {
    pthread_mutex_lock(&store->picking);
    uint64_t needed = store->picks.version;
    while (store->kept_version < needed && store->keeping)
        pthread_cond_wait(&store->keeping_ended, &store->picking);
    bool ok = store->kept_version >= needed || commit_and_keep(store, error);
    pthread_mutex_unlock(&store->picking);
    return ok;
}

bool store_sync(struct rekey_store *store, rekey_error *error) {
    return make_durable(store, error) && store_check_in_place(store, error) &&
           (!store->leased || keep_landmarks(store, error));
}

/* Callers that share a commit share the look that follows it, too. */
bool store_sync_these(struct rekey_store *store, const struct mapping *mappings, size_t count,
                      rekey_error *error) {
    bool provisional = false;
    for (size_t i = 0; i < count; i++)
        provisional |= mappings[i].provisional;
    double recent = clock_now() - (provisional ? 0 : IN_PLACE_SECONDS);
    return (!provisional || make_durable(store, error)) &&
           (store->seen_in_place_at > recent || store_check_in_place(store, error));
}

static bool pass_barrier(void *context, rekey_error *error) {
    struct rekey_store *store = context;
    if (!store->keeper.keep || store->leased)
        return store_sync(store, error);
    double began = clock_now();
    return keep_landmarks(store, error) &&
           (store->seen_in_place_at > began || store_check_in_place(store, error));
}

struct barrier store_barrier(struct rekey_store *store) {
    return (struct barrier){pass_barrier, store};
}
