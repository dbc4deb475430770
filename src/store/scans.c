/* Reading all of a store. */
#include "store/handle.h"
#include "store/store.h"

static bool count_kinds(struct backend *backend, uint64_t counts[KINDS_MAX], bool *known,
                        rekey_error *error) {
    memset(counts, 0, KINDS_MAX * sizeof *counts);
    *known = false;
    return !backend->calls->count || backend->calls->count(backend, counts, known, error);
}

bool store_count(struct rekey_store *store, uint64_t counts[KINDS_MAX], bool *known,
                 rekey_error *error) {
    return store_checked(store, count_kinds(store->backend, counts, known, error), error);
}

struct shown_scan {
    const struct store_visitor *visitor;
    struct progress *progress;
    uint64_t visited;
};

static bool show_mapping(void *context, const struct mapping *mapping, rekey_error *error) {
    struct shown_scan *shown = context;
    atomic_store_explicit(&shown->progress->step_done, ++shown->visited, memory_order_relaxed);
    return shown->visitor->mapping(shown->visitor->context, mapping, error);
}

static bool show_fault(void *context, const char *problem, rekey_error *error) {
    const struct store_visitor *visitor = ((struct shown_scan *)context)->visitor;
    return visitor->fault(visitor->context, problem, error);
}

static bool scan(struct rekey_store *store, const struct store_visitor *visitor,
                 rekey_error *error) {
    struct backend *backend = store->backend;
    struct progress *progress = store->options.runtime.progress;
    if (!progress || progress->step)
        return backend->calls->scan(backend, store->settings, visitor, error);

    /* Damage that spoils the count is for the scan to find. */
    uint64_t counts[KINDS_MAX], total = 0;
    bool known;
    if (count_kinds(backend, counts, &known, &(rekey_error){0}))
        for (size_t i = 0; i < KINDS_MAX; i++)
            total += counts[i];
    progress_step(progress, "reading the store", total);
    struct shown_scan shown = {visitor, .progress = progress};
    bool ok = backend->calls->scan(
        backend, store->settings, &(struct store_visitor){show_mapping, show_fault, &shown}, error);
    progress_step(progress, NULL, 0);
    return ok;
}

bool store_scan(struct rekey_store *store, const struct store_visitor *visitor,
                rekey_error *error) {
    return store_checked(store, scan(store, visitor, error), error) &&
           store_check_in_place(store, error);
}

static bool add_to_digest(void *digest, const struct mapping *mapping, rekey_error *error) {
    (void)error;
    mapping_digest_add(digest, mapping);
    return true;
}

bool store_fail_on_fault(void *context, const char *problem, rekey_error *error) {
    (void)context;
    return FAIL(error, "%s", problem);
}

bool store_scan_for_digest(struct rekey_store *store, struct mapping_digest *digest,
                           rekey_error *error) {
    *digest = (struct mapping_digest){0};
    return scan(store, &(struct store_visitor){add_to_digest, store_fail_on_fault, digest}, error);
}

bool store_digest(struct rekey_store *store, struct mapping_digest *digest, rekey_error *error) {
    return store_checked(store, store_scan_for_digest(store, digest, error), error) &&
           store_check_in_place(store, error);
}
