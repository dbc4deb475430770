/* The public API. */
#include "ids/scope.h"
#include "store/store.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

/* A rate that is never reached. The default would be half of a table's capacity, which is meant to
 * leave the other half to callers such as these. */
#define UNCAPPED 1e9

static rekey_status status_of(bool ok, const rekey_error *error, rekey_error *callers) {
    if (!ok && callers)
        *callers = *error;
    return ok ? REKEY_OK : error->status;
}

static bool fail_null(rekey_error *error) {
    return FAIL_AS(error, REKEY_USAGE, "an argument that is needed is NULL");
}

/* OpenSSL's generator is faster, but has locks that a child of fork() may inherit as taken. */
static bool uuids_from_kernel(struct uuid *uuids, size_t count, rekey_error *error) {
    for (size_t done = 0, size = count * sizeof *uuids; done < size;) {
        ssize_t drawn = getrandom((char *)uuids + done, size - done, 0);
        if (drawn < 0 && errno != EINTR)
            return FAIL_ERRNO(error, "the kernel could not supply secure random bytes");
        done += drawn < 0 ? 0 : (size_t)drawn;
    }
    uuids_set_version(uuids, count);
    return true;
}

static rekey_status open_store(const char *location, enum store_mode mode,
                               const struct settings_change *change, const rekey_options *options,
                               rekey_store **store, rekey_error *callers) {
    rekey_options given = options ? *options : (rekey_options){0};
    struct store_options settled = {.runtime.limits = {given.retry_seconds, given.concurrency,
                                                       given.write_rate, .read_rate = UNCAPPED},
                                    .uuid_source = uuids_from_kernel,
                                    .expect_identity = given.expect_identity};
    rekey_error error;
    if (store)
        *store = NULL;
    bool complete = store && location && (!change || change->kinds || !change->kind_count);
    bool ok =
        complete ? store_open(location, mode, change, &settled, store, &error) : fail_null(&error);
    return status_of(ok, &error, callers);
}

rekey_status rekey_create(const char *location, const rekey_kind *kinds, size_t count,
                          const rekey_options *options, rekey_store **store, rekey_error *error) {
    struct settings_change change = {.kinds = kinds, .kind_count = count};
    return open_store(location, STORE_CREATE_IF_ABSENT, &change, options, store, error);
}

rekey_status rekey_open(const char *location, const rekey_options *options, rekey_store **store,
                        rekey_error *error) {
    return open_store(location, STORE_EXISTING, NULL, options, store, error);
}

void rekey_close(rekey_store *store) {
    store_close(store);
}

const char *rekey_identity(const rekey_store *store) {
    return store_settings(store)->identity;
}

const char *rekey_version(void) {
    return REKEY_VERSION;
}

/* Where it is allowed, a missing ID gives a mapping with no ID. It counts as settled, so the store
 * passes over it. */
static bool mapping_for(const struct kind *kind, const char *cell, bool allows_missing,
                        struct arena *keys, struct mapping *mapping, rekey_error *error) {
    if (!cell)
        return fail_null(error);
    struct slice id;
    enum id_verdict verdict = key_from_text(id_from_cell, kind, slice_of(cell), keys, &id);
    if (verdict == ID_GOOD || (verdict == ID_MISSING && allows_missing)) {
        *mapping = verdict == ID_GOOD ? mapping_of(kind, id)
                                      : (struct mapping){.id = "", .state = MAPPING_FOUND};
        return true;
    }
    struct buffer reason = {0};
    id_explain(kind, slice_of(cell), verdict, &reason);
    error_set(error, verdict == ID_MISSING ? REKEY_MISSING_ID : REKEY_BAD_ID, "%s: %s", kind->name,
              buffer_string(&reason));
    buffer_free(&reason);
    return false;
}

struct question {
    bool (*settle)(rekey_store *, struct mapping *, size_t, rekey_error *);
    const char *kind;
    const char *const *ids;
    size_t count;
    bool allows_missing;
};

/* `mappings` is room for the work. */
static bool answer(rekey_store *store, struct question question, struct mapping *mappings,
                   rekey_uuid *uuids, rekey_error *error) {
    size_t count = question.count;
    if (!store || !question.kind || (count && (!question.ids || !uuids)))
        return fail_null(error);
    for (size_t i = 0; i < count; i++)
        uuids[i].text[0] = '\0';
    const struct kind *kind;
    struct arena keys = {0};
    bool ok =
        mappings ? store_kind(store, slice_of(question.kind), &kind, error) : FAIL_MEMORY(error);
    for (size_t i = 0; ok && i < count; i++)
        ok =
            mapping_for(kind, question.ids[i], question.allows_missing, &keys, &mappings[i], error);
    ok = ok && arena_check(&keys, error) && question.settle(store, mappings, count, error) &&
         store_sync_these(store, mappings, count, error) &&
         (mappings_all_settled(mappings, count) ||
          FAIL_AS(error, REKEY_NOT_FOUND, "this %s has no UUID", kind->name));
    for (size_t i = 0; ok && i < count; i++)
        if (mappings[i].id_size)
            uuid_write_text(&mappings[i].uuid, uuids[i].text);
    arena_free(&keys);
    return ok;
}

rekey_status rekey_map(rekey_store *store, const char *kind, const char *id, rekey_uuid *uuid,
                       rekey_error *error) {
    struct question question = {store_claim, kind, &id, .count = 1};
    struct mapping mapping;
    rekey_error own;
    return status_of(answer(store, question, &mapping, uuid, &own), &own, error);
}

rekey_status rekey_lookup(rekey_store *store, const char *kind, const char *id, rekey_uuid *uuid,
                          rekey_error *error) {
    struct question question = {store_find, kind, &id, .count = 1};
    struct mapping mapping;
    rekey_error own;
    return status_of(answer(store, question, &mapping, uuid, &own), &own, error);
}

rekey_status rekey_map_many(rekey_store *store, const char *kind, const char *const *ids,
                            size_t count, rekey_uuid *uuids, rekey_error *error) {
    struct question question = {store_claim, kind, ids, count, .allows_missing = true};
    struct mapping *mappings = calloc(size_max(count, 1), sizeof *mappings);
    rekey_error own;
    bool ok = answer(store, question, mappings, uuids, &own);
    free(mappings);
    return status_of(ok, &own, error);
}
