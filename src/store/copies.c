/* A copy has the identity of its original, so nobody may use it until it has all the mappings. */
#include "store/handle.h"
#include "store/store.h"

#define FAIL_OCCUPIED(error, what)                                                             \
    FAIL(error, what "; a restore makes a new store, so name another place, or move this one " \
                     "aside")

static bool refuse_mapping(void *context, const struct mapping *mapping, rekey_error *error) {
    (void)context, (void)mapping;
    return FAIL_OCCUPIED(error, "it holds mappings already");
}

static bool begin_copy(struct rekey_store *store, const struct settings *original,
                       const char *digest, rekey_error *error) {
    struct backend *backend = store->backend;
    struct store_visitor refusing = {refuse_mapping, .fault = store_fail_on_fault};
    bool others_write = backend->calls->check_adoption;
    struct buffer text = {0};
    bool ok = (!others_write || backend->calls->scan(backend, original, &refusing, error)) &&
              settings_copy(original, digest, &text, error) &&
              backend->calls->claim_settings(backend, 1, buffer_slice(&text), error) &&
              store_reload_settings(store, error);
    buffer_free(&text);
    return ok;
}

static bool open_copy(struct rekey_store *store, const struct settings *original,
                      const char *digest, rekey_error *error) {
    if (!store_open_backend(store, STORE_CREATE_IF_ABSENT, error) ||
        !store_reload_settings(store, error) ||
        (!store->settings && !begin_copy(store, original, digest, error)))
        return false;
    const struct settings *settings = store->settings;
    if (!settings || strcmp(settings->identity, original->identity) != 0)
        return FAIL_OCCUPIED(error, "there is another store here");
    return !settings->awaited || strcmp(settings->awaited, digest) == 0 ||
           FAIL_OCCUPIED(error, "it is an unfinished copy from another backup");
}

bool store_open_copy(const char *location, const struct settings *original,
                     struct mapping_digest digest, const struct store_options *options,
                     struct rekey_store **opened, rekey_error *error) {
    struct rekey_store *store = store_new(location, options);
    if (!store)
        return FAIL_MEMORY(error);
    if (store_checked(store, open_copy(store, original, mapping_digest_text(digest).text, error),
                      error) &&
        store_take_lease(store, error)) {
        *opened = store;
        return true;
    }
    store_close(store);
    return false;
}

bool store_finish_copy(struct rekey_store *store, rekey_error *error) {
    struct settings_change change = {.finishes_copy = true};
    return store_sync(store, error) &&
           store_checked(store, store_put_into_force(store, &change, error), error) &&
           store_check_in_place(store, error);
}

/* An import from S3 that was given too few of its files, or some of another's, says nothing. */
bool store_take_over_copy(struct rekey_store *store, rekey_error *error) {
    struct backend *backend = store->backend;
    struct mapping_digest digest;
    if (!store_scan_for_digest(store, &digest, error))
        return false;
    const char *awaited = store->settings->awaited;
    if (awaited && strcmp(mapping_digest_text(digest).text, awaited) != 0)
        return FAIL(error,
                    "it is an unfinished copy: its mappings have the digest %s, not %s. To finish "
                    "it, restore a backup of the same mappings into it",
                    mapping_digest_text(digest).text, awaited);
    return !backend->calls->protect || backend->calls->protect(backend, error);
}
