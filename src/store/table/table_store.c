/* Opening the table, and keeping the settings in it. */
#include "store/table/table_store.h"

#include "base/clock.h"

#include <stdlib.h>

#define WATCH_SECONDS 5

static void note_revision(struct table_store *table, uint64_t revision) {
    uint64_t seen = table->newest_revision;
    while (seen < revision &&
           !atomic_compare_exchange_weak(&table->newest_revision, &seen, revision))
        ;
}

/* Replaces `text`, unless that is NULL, if the revision exists. */
static bool read_revision(struct table_store *table, uint64_t revision, bool *exists,
                          struct buffer *text, rekey_error *error) {
    struct dynamodb *client = table->backend.dynamodb;
    struct short_text key = settings_key(revision);
    struct dynamodb_reply reply;
    if (!dynamodb_call(client, item_get(client, slice_of(key.text)), &reply, error))
        return false;
    const json_t *item = json_object_get(reply.json, "Item");
    *exists = json_object_size(item) > 0;
    if (*exists)
        note_revision(table, revision);
    if (*exists && text) {
        buffer_clear(text);
        buffer_append_slice(text, attribute_string(item, SETTINGS));
    }
    json_decref(reply.json);
    return !text || buffer_check(text, error);
}

static bool read_settings(struct backend *backend, uint64_t *revision, struct buffer *text,
                          rekey_error *error) {
    struct table_store *table = (struct table_store *)backend;
    for (bool exists = true; exists; *revision += exists)
        if (!read_revision(table, *revision + 1, &exists, text, error))
            return false;
    table->next_look = clock_now() + WATCH_SECONDS;
    return true;
}

/* Until one look has succeeded, every thread makes its own: after an idle hour, none may create IDs
 * on the strength of a look that another has only begun. */
bool table_store_watch_settings(struct table_store *table, rekey_error *error) {
    if (clock_now() < table->next_look)
        return true;
    bool exists;
    if (!read_revision(table, table->newest_revision + 1, &exists, NULL, error))
        return false;
    table->next_look = clock_now() + WATCH_SECONDS;
    return true;
}

static bool claim_settings(struct backend *backend, uint64_t revision, struct slice text,
                           rekey_error *error) {
    struct short_text key = settings_key(revision);
    return dynamodb_call(backend->dynamodb,
                         item_claim(backend->dynamodb, slice_of(key.text), SETTINGS, text), NULL,
                         error);
}

static bool check_adoption(struct backend *backend, const struct settings *proposed,
                           size_t first_new, bool kinds_given, rekey_error *error) {
    struct table_store *table = (struct table_store *)backend;
    if (table_store_check_keys(table, proposed, first_new, kinds_given, error))
        return true;
    /* If a racing init has won, the mappings may be its own, and this proposal will lose. */
    bool overtaken;
    return error->status == REKEY_FAILED &&
           read_revision(table, proposed->revision, &overtaken, NULL, KEEP_FIRST(false, error)) &&
           overtaken;
}

static bool find(struct backend *backend, const struct settings *settings, struct mapping *mappings,
                 size_t count, rekey_error *error) {
    struct table_store *table = (struct table_store *)backend;
    bool direct = table->options->direct;
    if (!direct)
        cache_recall(&table->cache, mappings, count);
    return table_store_read(table, settings, mappings, count, 1, READ_TO_ANSWER, error) &&
           (direct || cache_remember(&table->cache, mappings, count, error));
}

static bool take_lease(struct backend *backend, rekey_error *error) {
    return lease_take(backend->dynamodb, &((struct table_store *)backend)->lease, error);
}

/* Claims are durable at once, but one that was retried for long may have outlasted the lease. */
static bool sync_claims(struct backend *backend, rekey_error *error) {
    return lease_check(((struct table_store *)backend)->lease, error);
}

/* A table that was deleted and made again, even from a backup, has another time of creation. */
static bool check_in_place(struct backend *backend, rekey_error *error) {
    struct dynamodb_reply reply;
    if (!dynamodb_call(backend->dynamodb, dynamodb_describe(backend->dynamodb), &reply, error))
        return false;
    const json_t *table = json_object_get(reply.json, "Table");
    bool same = table && strcmp(text_in(table, "TableStatus"), "DELETING") != 0 &&
                json_number_value(json_object_get(table, "CreationDateTime")) ==
                    ((struct table_store *)backend)->created_at;
    json_decref(reply.json);
    return same || FAIL_REPLACED(error);
}

static bool destroy(struct backend *backend, rekey_error *error) {
    return table_delete(backend->dynamodb, error);
}

static void close_table(struct backend *backend) {
    struct table_store *table = (struct table_store *)backend;
    lease_release(table->lease);
    dynamodb_close(backend->dynamodb);
    cache_free(&table->cache);
    free(table);
}

static bool protect(struct backend *backend, rekey_error *error) {
    return table_protect(backend->dynamodb, error);
}

static const struct backend_calls calls = {.read_settings = read_settings,
                                           .claim_settings = claim_settings,
                                           .find = find,
                                           .claim = table_store_claim,
                                           .take_lease = take_lease,
                                           .sync = sync_claims,
                                           .check_in_place = check_in_place,
                                           .scan = table_store_scan,
                                           .protect = protect,
                                           .check_adoption = check_adoption,
                                           .destroy = destroy,
                                           .close = close_table};

bool table_store_open(const char *table_name, enum store_mode mode,
                      const struct store_options *options, struct backend **backend,
                      rekey_error *error) {
    static const struct table_shape shape = {.hash_key = OLD_ID, .creator = "rekey init"};
    static const enum table_mode modes[] = {[STORE_EXISTING] = TABLE_EXISTING,
                                            [STORE_CREATE_IF_ABSENT] = TABLE_CREATE_IF_ABSENT,
                                            [STORE_CREATE_NEW] = TABLE_CREATE_SCRATCH};
    struct table_store *table = malloc(sizeof *table);
    if (!table)
        return FAIL_MEMORY(error);
    *table = (struct table_store){
        .backend.calls = &calls, .options = options, .cache = TABLE_CACHE_INIT};
    struct table_facts facts;
    if (!dynamodb_open(table_name, &options->runtime, &table->backend.dynamodb, error) ||
        !table_open(table->backend.dynamodb, &shape, modes[mode], &facts, error)) {
        close_table(&table->backend);
        return false;
    }
    table->backend.region = dynamodb_region(table->backend.dynamodb);
    table->backend.any_region_may_create = facts.strongly_consistent;
    table->created_at = facts.created_at;
    *backend = &table->backend;
    return true;
}
