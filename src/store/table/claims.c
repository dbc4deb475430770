/* A claim settles its mappings by the cheapest means first: from memory, then by batch reads, then
 * by a conditional put each. Only the put decides anything. A hit is right even from a stale read,
 * since mappings never change, and a wrong miss costs no more than a put that loses. */
#include "store/table/table_store.h"

#include "base/text.h"

struct claiming {
    struct table_store *table;
    const struct settings *settings;
    struct mapping *mappings;
    size_t count;
    struct table_cache *cache; /* NULL in a direct store */
    bool candidates_given;     /* so they may be in the table already, unlike random ones */
    unsigned forgettings;      /* the cache's, as of the last reading */
    size_t next;
    size_t passed; /* for the progress: those that are settled, or whose put has begun */
};

/* What a task knows, in its `index`. */
enum {
    PUT_REPEATED = 1, /* an attempt whose reply was lost may have won */
    READING_WINNER = 2
};

static size_t count_unsettled(const struct claiming *claiming) {
    size_t count = 0;
    for (size_t i = 0; i < claiming->count; i++)
        count += !mapping_settled(&claiming->mappings[i]);
    return count;
}

static bool settings_outdated(const struct claiming *claiming) {
    return claiming->table->newest_revision > claiming->settings->revision;
}

/* ---- Reading first ---- */

static bool read_every(struct claiming *claiming, size_t stride, rekey_error *error) {
    return table_store_read(
        claiming->table, claiming->settings, claiming->mappings, claiming->count, stride,
        claiming->candidates_given ? READ_BEFORE_PUTS : READ_TO_SPARE_PUTS, error);
}

/* A read costs a tenth of a put, and writes are what gets throttled. So reading is given up only
 * where a sample of one batch finds nothing, and nothing that was put has been forgotten. */
static bool read_while_it_pays(struct claiming *claiming, rekey_error *error) {
    claiming->forgettings = claiming->cache->forgettings;
    size_t unsettled = count_unsettled(claiming);
    if (!unsettled)
        return true;
    if (unsettled > 2 * BATCH_KEYS && !claiming->candidates_given && !claiming->forgettings) {
        if (!read_every(claiming, (unsettled + BATCH_KEYS - 1) / BATCH_KEYS, error))
            return false;
        if (count_unsettled(claiming) == unsettled)
            return true;
    }
    return read_every(claiming, 1, error) &&
           cache_remember(claiming->cache, claiming->mappings, claiming->count, error);
}

/* ---- Putting ---- */

/* Leaves `chosen` NULL if there is none to put for now. */
static bool choose_next(struct claiming *claiming, struct mapping **chosen, rekey_error *error) {
    struct table_cache *cache = claiming->cache;
    while (!*chosen && claiming->next < claiming->count) {
        struct mapping *mapping = &claiming->mappings[claiming->next++];
        if (mapping_settled(mapping))
            continue;
        progress_reach(claiming->passed++, claiming->count);
        bool mine = true;
        if (cache) {
            if (!table_store_watch_settings(claiming->table, error))
                return false;
            if (settings_outdated(claiming) || cache->forgettings != claiming->forgettings)
                return true;
            if (!cache_begin_put(cache, mapping, &mine, error))
                return false;
        }
        *chosen = mine ? mapping : NULL;
    }
    return true;
}

static bool start_put(void *context, struct dynamodb_task *task, rekey_error *error) {
    struct claiming *claiming = context;
    struct mapping *mapping = NULL;
    if (!lease_check(claiming->table->lease, error) || !choose_next(claiming, &mapping, error))
        return false;
    if (!mapping)
        return true;
    task->item = mapping;
    struct item_key room;
    rekey_uuid candidate = uuid_text(&mapping->uuid);
    return dynamodb_send(task,
                         item_claim(claiming->table->backend.dynamodb,
                                    item_key_of(claiming->settings, mapping, &room), NEW_ID,
                                    slice_of(candidate.text)),
                         error);
}

static void end_put(void *context, struct dynamodb_task *task) {
    struct claiming *claiming = context;
    if (claiming->cache)
        cache_end_put(claiming->cache, task->item);
}

static bool settle(struct claiming *claiming, struct dynamodb_task *task, bool won,
                   rekey_error *error) {
    struct mapping *mapping = task->item;
    mapping->state = won ? MAPPING_CREATED : MAPPING_FOUND;
    if (claiming->cache && !cache_remember(claiming->cache, mapping, 1, error))
        return false;
    end_put(claiming, task);
    return true;
}

static bool take_winner(struct claiming *claiming, struct dynamodb_task *task, const json_t *item,
                        rekey_error *error) {
    struct mapping *mapping = task->item;
    struct uuid winner;
    if (!item_uuid(item, &winner, error))
        return false;
    bool won = uuid_equal(&winner, &mapping->uuid) &&
               (!claiming->candidates_given || task->index & PUT_REPEATED);
    mapping->uuid = winner;
    return settle(claiming, task, won, error);
}

static bool take_reply(void *context, struct dynamodb_task *task,
                       const struct dynamodb_reply *reply, rekey_error *error) {
    struct claiming *claiming = context;
    bool was_put = !(task->index & READING_WINNER);
    if (was_put && !reply->refusal)
        return settle(claiming, task, true, error);
    if (was_put && reply->repeated)
        task->index |= PUT_REPEATED;
    const json_t *item = json_object_get(reply->json, "Item");
    if (json_object_size(item))
        return take_winner(claiming, task, item, error);

    struct item_key room;
    struct slice key = item_key_of(claiming->settings, task->item, &room);
    if (!was_put)
        return FAIL(error, "the item %s vanished while it was read; find out what deletes mappings",
                    quoted(key).text);
    /* Not every server sends the winner with the refusal. */
    task->index |= READING_WINNER;
    return dynamodb_send(task, item_get(claiming->table->backend.dynamodb, key), error);
}

static bool put_unsettled(struct claiming *claiming, rekey_error *error) {
    struct dynamodb_work work = {start_put, take_reply, end_put, .context = claiming};
    claiming->next = 0;
    claiming->passed = claiming->count - count_unsettled(claiming);
    return mappings_propose(claiming->mappings, claiming->count,
                            claiming->table->options->uuid_source, error) &&
           dynamodb_run(claiming->table->backend.dynamodb, &work, error);
}

/* ---- The claim ---- */

static bool await_others(struct claiming *claiming, rekey_error *error) {
    for (size_t i = 0; i < claiming->count; i++)
        if (!mapping_settled(&claiming->mappings[i]) &&
            !cache_await_put(claiming->cache, &claiming->mappings[i],
                             claiming->table->options->runtime.stop, error))
            return false;
    return true;
}

bool table_store_claim(struct backend *backend, const struct settings *settings,
                       struct mapping *mappings, size_t count, rekey_error *error) {
    struct table_store *table = (struct table_store *)backend;
    struct claiming claiming = {table, settings, mappings, .count = count};
    for (size_t i = 0; i < count; i++)
        claiming.candidates_given |= mappings[i].state == MAPPING_PROPOSED;
    if (table->options->direct)
        return put_unsettled(&claiming, error);

    /* A further round is for keys whose put by another thread failed, or has been forgotten. */
    claiming.cache = &table->cache;
    cache_recall(claiming.cache, mappings, count);
    while (count_unsettled(&claiming) && !settings_outdated(&claiming)) {
        if (!read_while_it_pays(&claiming, error) || !put_unsettled(&claiming, error) ||
            !await_others(&claiming, error))
            return false;
        cache_recall(claiming.cache, mappings, count);
    }
    return true;
}
