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

static bool fail_verdict(const struct kind *kind, const char *cell, enum id_verdict verdict,
                         rekey_error *error) {
    struct buffer reason = {0};
    id_explain(kind, slice_of(cell), verdict, &reason);
    error_set(error, verdict == ID_MISSING ? REKEY_MISSING_ID : REKEY_BAD_ID, "%s: %s", kind->name,
              buffer_string(&reason));
    buffer_free(&reason);
    return false;
}

typedef bool settle_call(rekey_store *, struct mapping *, size_t, rekey_error *);

static bool settle_one(rekey_store *store, const char *kind_name, const char *cell,
                       settle_call *settle, struct arena *keys, rekey_uuid *uuid,
                       rekey_error *error) {
    if (!store || !kind_name || !cell || !uuid)
        return fail_null(error);
    uuid->text[0] = '\0';
    const struct kind *kind;
    struct slice id;
    if (!store_kind(store, slice_of(kind_name), &kind, error))
        return false;
    enum id_verdict verdict = key_from_text(id_from_cell, kind, slice_of(cell), keys, &id);
    if (verdict != ID_GOOD)
        return fail_verdict(kind, cell, verdict, error);
    struct mapping mapping = mapping_of(kind, id);
    if (!arena_check(keys, error) || !settle(store, &mapping, 1, error) ||
        !store_sync_these(store, &mapping, 1, error))
        return false;
    if (!mapping_settled(&mapping))
        return FAIL_AS(error, REKEY_NOT_FOUND, "this %s has no UUID", kind->name);
    uuid_write_text(&mapping.uuid, uuid->text);
    return true;
}

static rekey_status answer_one(rekey_store *store, const char *kind, const char *id,
                               settle_call *settle, rekey_uuid *uuid, rekey_error *error) {
    rekey_error own;
    struct arena keys = {0};
    bool ok = settle_one(store, kind, id, settle, &keys, uuid, &own);
    arena_free(&keys);
    return status_of(ok, &own, error);
}

rekey_status rekey_map(rekey_store *store, const char *kind, const char *id, rekey_uuid *uuid,
                       rekey_error *error) {
    return answer_one(store, kind, id, store_claim, uuid, error);
}

rekey_status rekey_lookup(rekey_store *store, const char *kind, const char *id, rekey_uuid *uuid,
                          rekey_error *error) {
    return answer_one(store, kind, id, store_find, uuid, error);
}

static bool map_all(rekey_store *store, const struct kind *kind, const char *const *ids,
                    size_t count, struct mapping *mappings, struct arena *keys, rekey_uuid *uuids,
                    rekey_error *error) {
    for (size_t i = 0; i < count; i++) {
        if (!ids[i])
            return fail_null(error);
        struct slice id;
        enum id_verdict verdict = key_from_text(id_from_cell, kind, slice_of(ids[i]), keys, &id);
        if (verdict != ID_GOOD && verdict != ID_MISSING)
            return fail_verdict(kind, ids[i], verdict, error);
        /* The store passes over what is settled. */
        mappings[i] = verdict == ID_GOOD ? mapping_of(kind, id)
                                         : (struct mapping){.id = "", .state = MAPPING_FOUND};
    }
    if (!arena_check(keys, error) || !store_claim(store, mappings, count, error) ||
        !store_sync_these(store, mappings, count, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (mappings[i].id_size)
            uuid_write_text(&mappings[i].uuid, uuids[i].text);
    return true;
}

rekey_status rekey_map_many(rekey_store *store, const char *kind, const char *const *ids,
                            size_t count, rekey_uuid *uuids, rekey_error *error) {
    rekey_error own;
    if (!store || !kind || (count && (!ids || !uuids)))
        return status_of(fail_null(&own), &own, error);
    for (size_t i = 0; i < count; i++)
        uuids[i].text[0] = '\0';
    const struct kind *found;
    struct arena keys = {0};
    struct mapping *mappings = calloc(size_max(count, 1), sizeof *mappings);
    bool ok = (mappings || FAIL_MEMORY(&own)) && store_kind(store, slice_of(kind), &found, &own) &&
              map_all(store, found, ids, count, mappings, &keys, uuids, &own);
    arena_free(&keys);
    free(mappings);
    return status_of(ok, &own, error);
}
