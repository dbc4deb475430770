/* Opening any form of store, and its settings. */
#include "store/store.h"

#include "base/clock.h"
#include "base/text.h"
#include "store/handle.h"

#include <stdlib.h>

#define DYNAMODB_SCHEME "dynamodb://"

bool store_checked(const struct rekey_store *store, bool ok, rekey_error *error) {
    if (!ok)
        error_blame(error, "store %s: ", store->location);
    return ok;
}

static bool adopt_revision(struct rekey_store *store, struct slice text, uint64_t revision,
                           rekey_error *error) {
    struct settings *settings;
    if (!vector_reserve(&store->revisions, 1))
        return FAIL_MEMORY(error);
    if (!settings_parse(text, revision, &settings, error))
        return false;
    vector_push(&store->revisions, settings);
    store->settings = settings;
    return true;
}

bool store_reload_settings(struct rekey_store *store, rekey_error *error) {
    pthread_mutex_lock(&store->reloading);
    const struct settings *current = store->settings;
    uint64_t known = current ? current->revision : 0, newest = known;
    struct buffer text = {0};
    bool ok = store->backend->calls->read_settings(store->backend, &newest, &text, error) &&
              (newest == known || adopt_revision(store, buffer_slice(&text), newest, error));
    buffer_free(&text);
    pthread_mutex_unlock(&store->reloading);
    return ok;
}

static bool check_identity(const struct rekey_store *store, const char *expected,
                           rekey_error *error) {
    const struct settings *settings = store->settings;
    if (!expected || (settings && strcasecmp(settings->identity, expected) == 0))
        return true;
    return FAIL(error, "its identity is %s, not the expected %s; check the location",
                settings ? settings->identity : "not set", expected);
}

static bool check_new_kinds(struct backend *backend, const struct settings *current,
                            struct slice text, bool kinds_given, rekey_error *error) {
    size_t known = current ? current->kind_count : 0;
    struct settings *proposed = NULL;
    bool ok = !backend->calls->check_adoption ||
              (settings_parse(text, current ? current->revision + 1 : 1, &proposed, error) &&
               (proposed->kind_count == known ||
                backend->calls->check_adoption(backend, proposed, known, kinds_given, error)));
    settings_free(proposed);
    return ok;
}

/* Whoever loses the race for a revision applies the change again, on top of the winner's. */
bool store_put_into_force(struct rekey_store *store, const struct settings_change *change,
                          rekey_error *error) {
    struct backend *backend = store->backend;
    struct buffer text = {0};
    bool ok = true;
    while (ok) {
        const struct settings *current = store->settings;
        ok = settings_revise(current, change, backend->region, store->options.uuid_source, &text,
                             error);
        if (!ok || !text.size)
            break;
        ok = check_new_kinds(backend, current, buffer_slice(&text), change->kind_count, error) &&
             backend->calls->claim_settings(backend, current ? current->revision + 1 : 1,
                                            buffer_slice(&text), error) &&
             store_reload_settings(store, error);
    }
    buffer_free(&text);
    return ok && (!backend->calls->upgrade ||
                  (backend->calls->upgrade(backend, error) && store_reload_settings(store, error)));
}

/* A slip such as dynamo://ids must not make a folder. */
const char *store_folder(const char *location) {
    bool is_folder = location && *location && !strstr(location, "://") &&
                     strncasecmp(location, "dynamodb:", strlen("dynamodb:")) != 0;
    return is_folder ? location : NULL;
}

bool store_open_backend(struct rekey_store *store, enum store_mode mode, rekey_error *error) {
    const char *location = store->location;
    if (slice_starts_with(slice_of(location), SLICE(DYNAMODB_SCHEME)))
        return table_store_open(location + strlen(DYNAMODB_SCHEME), mode, &store->options,
                                &store->backend, error);
    if (!store_folder(location))
        return FAIL_AS(error, REKEY_USAGE, "name a folder or " DYNAMODB_SCHEME "TABLE");
    return folder_store_open(location, mode, &store->options, &store->backend, error);
}

static bool open_and_settle(struct rekey_store *store, enum store_mode mode,
                            const struct settings_change *change, const char *expected,
                            rekey_error *error) {
    /* A store made now could not have the expected identity. */
    if (expected)
        mode = STORE_EXISTING;
    if (!store_open_backend(store, mode, error) || !store_reload_settings(store, error))
        return false;
    if (!store->settings && mode == STORE_EXISTING)
        return FAIL(error, "it has not been initialised; check the name, or run: rekey init");
    bool unfinished = store->settings && store->settings->awaited;
    if (unfinished && !(change && change->finishes_copy))
        return FAIL(error, "it is an unfinished copy. After a restore that was cut short, run that "
                           "again; after an import from S3, run: rekey init");
    return check_identity(store, expected, error) &&
           (!unfinished || store_take_over_copy(store, error)) &&
           (!change || store_put_into_force(store, change, error));
}

bool store_check_not_its_file(const char *location, const char *path, rekey_error *error) {
    return !location || !path || !folder_store_has_file(location, path) ||
           FAIL_AS(
               error, REKEY_USAGE,
               "%s is part of the store, and this run would write over it; write to another name",
               path);
}

struct rekey_store *store_new(const char *location, const struct store_options *options) {
    struct rekey_store *store = malloc(sizeof *store);
    char *copy = strdup(location);
    if (!store || !copy) {
        free(store);
        free(copy);
        return NULL;
    }
    *store = (struct rekey_store){.location = copy,
                                  .options = *options,
                                  .seen_in_place_at = clock_now(),
                                  .reloading = PTHREAD_MUTEX_INITIALIZER,
                                  .picking = PTHREAD_MUTEX_INITIALIZER,
                                  .keeping_ended = PTHREAD_COND_INITIALIZER};
    store->options.runtime.limits = limits_with_defaults(options->runtime.limits);
    store->options.uuid_source = options->uuid_source ? options->uuid_source : uuids_generate;
    return store;
}

bool store_open(const char *location, enum store_mode mode, const struct settings_change *change,
                const struct store_options *options, struct rekey_store **opened,
                rekey_error *error) {
    if (change && !settings_change_check(change, error))
        return false;
    struct rekey_store *store = store_new(location, options);
    if (!store)
        return FAIL_MEMORY(error);
    const char *expected = options->expect_identity;
    if (store_checked(store, open_and_settle(store, mode, change, expected, error), error)) {
        *opened = store;
        return true;
    }
    if (mode == STORE_CREATE_NEW && store->backend && !expected)
        store->backend->calls->destroy(store->backend, KEEP_FIRST(false, error));
    store_close(store);
    return false;
}

void store_close(struct rekey_store *store) {
    if (!store)
        return;
    if (store->backend)
        store->backend->calls->close(store->backend);
    for (size_t i = 0; i < vector_count(&store->revisions); i++)
        settings_free(store->revisions.items[i]);
    vector_free(&store->revisions);
    free(store->location);
    free(store);
}

bool store_destroy(struct rekey_store *store, rekey_error *error) {
    bool ok = store_checked(store, store->backend->calls->destroy(store->backend, error), error);
    store_close(store);
    return ok;
}

const struct settings *store_settings(const struct rekey_store *store) {
    return store->settings;
}

unsigned store_format(const struct rekey_store *store) {
    unsigned format = store->backend->format;
    return format
               ? format
               : (unsigned)json_integer_value(json_object_get(store->settings->document, "format"));
}

struct dynamodb *store_dynamodb(const struct rekey_store *store) {
    return store->backend->dynamodb;
}

static bool fail_undeclared(const struct settings *settings, struct slice name,
                            rekey_error *error) {
    struct buffer declared = {0};
    for (size_t i = 0; i < size_min(settings->kind_count, 20); i++)
        buffer_printf(&declared, "%s%s", i ? ", " : "", settings->kinds[i].name);
    error_set(error, REKEY_FAILED,
              "it has no kind '%s', only %s; if that is no slip, run: rekey init --kind %s:RULE "
              "(integer, mixed or text)",
              shown(name).text, buffer_string(&declared), shown(name).text);
    buffer_free(&declared);
    return false;
}

bool store_kind(struct rekey_store *store, struct slice name, const struct kind **kind,
                rekey_error *error) {
    if ((*kind = settings_kind(store->settings, name)))
        return true;
    bool ok =
        store_reload_settings(store, error) && ((*kind = settings_kind(store->settings, name)) ||
                                                fail_undeclared(store->settings, name, error));
    return store_checked(store, ok, error);
}
