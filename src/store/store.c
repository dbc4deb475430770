/* What is the same for every form of store: settings, and who may create IDs. */
#include "store/store.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/vector.h"
#include "store/backend.h"

#include <pthread.h>
#include <stdlib.h>

#define DYNAMODB_SCHEME "dynamodb://"
#define IN_PLACE_SECONDS 1.0

struct rekey_store {
    char *location;
    struct store_options options;
    struct backend *backend;

    _Atomic(struct settings *) settings;
    const struct settings *refusing; /* see store_keep_refusing() */
    pthread_mutex_t reloading;
    VECTOR(struct settings *)
    revisions; /* all that were loaded, since callers may still use them */
    _Atomic double seen_in_place_at;

    bool leased;
    struct sample_keeper keeper;
    pthread_mutex_t sampling, keeping; /* guard the two below, and never nest */
    struct claim_sample sample;
    uint64_t kept_version;
};

static bool checked(const struct rekey_store *store, bool ok, rekey_error *error) {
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

static bool reload_settings(struct rekey_store *store, rekey_error *error) {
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
static bool put_into_force(struct rekey_store *store, const struct settings_change *change,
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
             reload_settings(store, error);
    }
    buffer_free(&text);
    return ok && (!backend->calls->upgrade ||
                  (backend->calls->upgrade(backend, error) && reload_settings(store, error)));
}

/* A slip such as dynamo://ids must not make a folder. */
const char *store_folder(const char *location) {
    bool is_folder = location && *location && !strstr(location, "://") &&
                     strncasecmp(location, "dynamodb:", strlen("dynamodb:")) != 0;
    return is_folder ? location : NULL;
}

static bool open_backend(struct rekey_store *store, enum store_mode mode, rekey_error *error) {
    const char *location = store->location;
    if (slice_starts_with(slice_of(location), SLICE(DYNAMODB_SCHEME)))
        return table_store_open(location + strlen(DYNAMODB_SCHEME), mode, &store->options,
                                &store->backend, error);
    if (!store_folder(location))
        return FAIL_AS(error, REKEY_USAGE, "name a folder or " DYNAMODB_SCHEME "TABLE");
    return folder_store_open(location, mode, &store->options, &store->backend, error);
}

static bool add_to_digest(void *digest, const struct mapping *mapping, rekey_error *error) {
    (void)error;
    mapping_digest_add(digest, mapping);
    return true;
}

static bool fail_on_fault(void *context, const char *problem, rekey_error *error) {
    (void)context;
    return FAIL(error, "%s", problem);
}

static bool scan(struct rekey_store *store, const struct store_visitor *visitor,
                 rekey_error *error);

/* An import from S3 that was given too few of its files, or some of another's, says nothing. */
static bool take_over_copy(struct rekey_store *store, rekey_error *error) {
    struct backend *backend = store->backend;
    struct mapping_digest digest = {0};
    if (!scan(store, &(struct store_visitor){add_to_digest, fail_on_fault, &digest}, error))
        return false;
    const char *awaited = store->settings->awaited;
    if (awaited && strcmp(mapping_digest_text(digest).text, awaited) != 0)
        return FAIL(error,
                    "it is an unfinished copy: its mappings have the digest %s, not %s. To finish "
                    "it, restore a backup of the same mappings into it",
                    mapping_digest_text(digest).text, awaited);
    return !backend->calls->protect || backend->calls->protect(backend, error);
}

static bool open_and_settle(struct rekey_store *store, enum store_mode mode,
                            const struct settings_change *change, const char *expected,
                            rekey_error *error) {
    /* A store made now could not have the expected identity. */
    if (expected)
        mode = STORE_EXISTING;
    if (!open_backend(store, mode, error) || !reload_settings(store, error))
        return false;
    if (!store->settings && mode == STORE_EXISTING)
        return FAIL(error, "it has not been initialised; check the name, or run: rekey init");
    bool unfinished = store->settings && store->settings->awaited;
    if (unfinished && !(change && change->finishes_copy))
        return FAIL(error, "it is an unfinished copy. After a restore that was cut short, run that "
                           "again; after an import from S3, run: rekey init");
    return check_identity(store, expected, error) &&
           (!unfinished || take_over_copy(store, error)) &&
           (!change || put_into_force(store, change, error));
}

bool store_check_not_its_file(const char *location, const char *path, rekey_error *error) {
    return !location || !path || !folder_store_has_file(location, path) ||
           FAIL_AS(
               error, REKEY_USAGE,
               "%s is part of the store, and this run would write over it; write to another name",
               path);
}

/* NULL without memory. */
static struct rekey_store *new_store(const char *location, const struct store_options *options) {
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
                                  .sampling = PTHREAD_MUTEX_INITIALIZER,
                                  .keeping = PTHREAD_MUTEX_INITIALIZER};
    store->options.runtime.limits = limits_with_defaults(options->runtime.limits);
    store->options.uuid_source = options->uuid_source ? options->uuid_source : uuids_generate;
    return store;
}

bool store_open(const char *location, enum store_mode mode, const struct settings_change *change,
                const struct store_options *options, struct rekey_store **opened,
                rekey_error *error) {
    if (change && !settings_change_check(change, error))
        return false;
    struct rekey_store *store = new_store(location, options);
    if (!store)
        return FAIL_MEMORY(error);
    const char *expected = options->expect_identity;
    if (checked(store, open_and_settle(store, mode, change, expected, error), error)) {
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
    bool ok = checked(store, store->backend->calls->destroy(store->backend, error), error);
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
    bool ok = reload_settings(store, error) && ((*kind = settings_kind(store->settings, name)) ||
                                                fail_undeclared(store->settings, name, error));
    return checked(store, ok, error);
}

bool store_find(struct rekey_store *store, struct mapping *mappings, size_t count,
                rekey_error *error) {
    struct backend *backend = store->backend;
    return checked(store, backend->calls->find(backend, store->settings, mappings, count, error),
                   error);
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
    return checked(store, may_create(store, store->settings, error), error);
}

bool store_keep_refusing(struct rekey_store *store) {
    if (!may_create(store, store->settings, &(rekey_error){0}))
        store->refusing = store->settings;
    return store->refusing;
}

bool store_take_lease(struct rekey_store *store, rekey_error *error) {
    store->leased = store->backend->calls->take_lease(store->backend, error);
    return checked(store, store->leased, error);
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
        if (!reload_settings(store, error))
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
        pthread_mutex_lock(&store->sampling);
        claim_sample_add(&store->sample, mappings, count, store->leased);
        pthread_mutex_unlock(&store->sampling);
    }
    return checked(store, ok, error);
}

static bool check_in_place(struct rekey_store *store, rekey_error *error) {
    double now = clock_now();
    bool ok = store->backend->calls->check_in_place(store->backend, error);
    store->seen_in_place_at = ok ? now : -IN_PLACE_SECONDS;
    return checked(store, ok, error);
}

static bool make_durable(struct rekey_store *store, rekey_error *error) {
    struct backend *backend = store->backend;
    return checked(store, backend->calls->sync(backend, error), error);
}

void store_keep_sample(struct rekey_store *store, struct sample_keeper keeper) {
    store->keeper = keeper;
}

/* The sample is taken first, so that all of it is durable when it is kept. */
static bool sync_and_keep(void *context, rekey_error *error) {
    struct rekey_store *store = context;
    pthread_mutex_lock(&store->sampling);
    struct claim_sample sample = store->sample;
    pthread_mutex_unlock(&store->sampling);
    if (!make_durable(store, error) || !check_in_place(store, error))
        return false;

    pthread_mutex_lock(&store->keeping);
    bool ok = sample.version <= store->kept_version ||
              store->keeper.keep(store->keeper.context, store->settings, &sample, error);
    if (ok && sample.version > store->kept_version)
        store->kept_version = sample.version;
    pthread_mutex_unlock(&store->keeping);
    return ok;
}

bool store_sync(struct rekey_store *store, rekey_error *error) {
    return store->leased ? sync_and_keep(store, error)
                         : make_durable(store, error) && check_in_place(store, error);
}

/* Callers that share a commit share the look that follows it, too. */
bool store_sync_these(struct rekey_store *store, const struct mapping *mappings, size_t count,
                      rekey_error *error) {
    bool provisional = false;
    for (size_t i = 0; i < count; i++)
        provisional |= mappings[i].provisional;
    double recent = clock_now() - (provisional ? 0 : IN_PLACE_SECONDS);
    return (!provisional || make_durable(store, error)) &&
           (store->seen_in_place_at > recent || check_in_place(store, error));
}

struct barrier store_barrier(struct rekey_store *store) {
    return (struct barrier){sync_and_keep, store};
}

/* ---- Reading all of it ---- */

static bool count_kinds(struct backend *backend, uint64_t counts[KINDS_MAX], bool *known,
                        rekey_error *error) {
    memset(counts, 0, KINDS_MAX * sizeof *counts);
    *known = false;
    return !backend->calls->count || backend->calls->count(backend, counts, known, error);
}

bool store_count(struct rekey_store *store, uint64_t counts[KINDS_MAX], bool *known,
                 rekey_error *error) {
    return checked(store, count_kinds(store->backend, counts, known, error), error);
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
    return checked(store, scan(store, visitor, error), error) && check_in_place(store, error);
}

bool store_digest(struct rekey_store *store, struct mapping_digest *digest, rekey_error *error) {
    *digest = (struct mapping_digest){0};
    return store_scan(store, &(struct store_visitor){add_to_digest, fail_on_fault, digest}, error);
}

/* ---- Copies ---- */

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
    struct store_visitor refusing = {refuse_mapping, .fault = fail_on_fault};
    bool others_write = backend->calls->check_adoption;
    struct buffer text = {0};
    bool ok = (!others_write || backend->calls->scan(backend, original, &refusing, error)) &&
              settings_copy(original, digest, &text, error) &&
              backend->calls->claim_settings(backend, 1, buffer_slice(&text), error) &&
              reload_settings(store, error);
    buffer_free(&text);
    return ok;
}

static bool open_copy(struct rekey_store *store, const struct settings *original,
                      const char *digest, rekey_error *error) {
    if (!open_backend(store, STORE_CREATE_IF_ABSENT, error) || !reload_settings(store, error) ||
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
    struct rekey_store *store = new_store(location, options);
    if (!store)
        return FAIL_MEMORY(error);
    if (checked(store, open_copy(store, original, mapping_digest_text(digest).text, error),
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
           checked(store, put_into_force(store, &change, error), error) &&
           check_in_place(store, error);
}
