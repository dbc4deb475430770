/* A search from LMDB's root costs a chain of cache misses. Two habits of exports avoid most of
 * them. Orders come in rising order, so the cursor can step along a page, or stay where it is.
 * Customers come in no order but come again, so those that took a search are remembered. */
#include "store/folder/finder.h"

#include "store/folder/records.h"

#define REMEMBERED_BYTES_MAX (24 * MIB)

enum {
    RISES_BEFORE_STEPPING = 4,
    /* Smaller calls pass the table by, and so share no lock. */
    REMEMBERING_BATCH_MIN = 64,
    PART_SIZE = 4096
};

struct walk {
    MDB_cursor *cursor;
    char rooms[2][KEY_MAX_SIZE];
    struct slice sought; /* the last key asked for; at first none */
    struct record next;  /* the first record that is not below it */
    unsigned rises;      /* how many keys running have each been above the one before */

    struct mapping *searched[PART_SIZE]; /* found, but only by a search */
    size_t searched_count;
};

/* The order of the walk's record against the key. The end comes after everything. */
static int order_of(const struct walk *walk) {
    return walk->next.key.data ? slice_compare(walk->next.key, walk->sought) : 1;
}

static bool move(struct walk *walk, MDB_cursor_op step, int *order, rekey_error *error) {
    bool ok = records_fetch(walk->cursor, step, walk->sought, &walk->next, error);
    *order = ok ? order_of(walk) : 0;
    return ok;
}

/* LMDB's search trusts keys that it does not return, so damage to one can hide a record. A key is
 * absent only if it falls between two neighbours that both pass their checksums. */
static bool confirm_absence(struct walk *walk, int order, rekey_error *error) {
    bool at_end = !walk->next.key.data;
    struct record before;
    if (!records_fetch(walk->cursor, at_end ? MDB_LAST : MDB_PREV, walk->sought, &before, error))
        return false;
    if (order < 0 || !before.key.data || slice_compare(before.key, walk->sought) >= 0)
        return FAIL_DAMAGED(error, "its records are out of order");
    MDB_val key;
    return at_end || database_check(mdb_cursor_get(walk->cursor, &key, NULL, MDB_NEXT), error);
}

static bool walk_to(struct walk *walk, struct mapping *mapping, rekey_error *error) {
    struct slice previous = walk->sought;
    walk->sought = mapping_key(mapping, walk->rooms[previous.data == walk->rooms[0]]);
    bool rising = previous.data && slice_compare(previous, walk->sought) <= 0;
    walk->rises = rising ? walk->rises + 1 : 0;

    int order = rising ? order_of(walk) : -1;
    if (order < 0 && walk->rises >= RISES_BEFORE_STEPPING && !move(walk, MDB_NEXT, &order, error))
        return false;
    bool searches = order < 0;
    if (searches && !move(walk, MDB_SET_RANGE, &order, error))
        return false;
    if (order != 0)
        return !searches || confirm_absence(walk, order, error);
    memcpy(&mapping->uuid, walk->next.content.data, sizeof mapping->uuid);
    mapping->state = MAPPING_FOUND;
    if (searches)
        walk->searched[walk->searched_count++] = mapping;
    return true;
}

static void recall(struct finder *finder, struct mapping *mappings, size_t count) {
    pthread_rwlock_rdlock(&finder->lock);
    struct key_group group;
    for (struct mapping *next = mappings;
         finder->remembered.count && key_group_fill(&group, &next, mappings + count);) {
        key_table_prefetch(&finder->remembered, &group);
        for (size_t i = 0; i < group.size; i++) {
            const struct uuid *uuid = key_table_find(&finder->remembered, group.keys[i]);
            if (uuid) {
                group.mappings[i]->uuid = *uuid;
                group.mappings[i]->state = MAPPING_FOUND;
            }
        }
    }
    pthread_rwlock_unlock(&finder->lock);
}

/* A full table stays as it is: the keys that come most often tend to come early too. */
static bool remember(struct finder *finder, const struct walk *walk, rekey_error *error) {
    struct key_table *table = &finder->remembered;
    bool ok = true;
    pthread_rwlock_wrlock(&finder->lock);
    for (size_t i = 0; ok && i < walk->searched_count && !finder->full; i++) {
        char room[KEY_MAX_SIZE];
        struct hashed_key key = key_hash(mapping_key(walk->searched[i], room));
        ok = key_table_find(table, key) ||
             key_table_add(table, key, &walk->searched[i]->uuid, error);
        if (key_table_bytes(table) >= REMEMBERED_BYTES_MAX)
            finder->full = true;
    }
    pthread_rwlock_unlock(&finder->lock);
    return ok;
}

/* How many of the first mappings are in rising order, which the cursor serves faster. */
static size_t rising_start(const struct mapping *mappings, size_t count) {
    size_t rising = 1;
    while (rising < count && mappings[rising].kind == mappings->kind &&
           slice_compare(mapping_id(&mappings[rising - 1]), mapping_id(&mappings[rising])) < 0)
        rising++;
    return rising;
}

static bool find_part(struct finder *finder, struct walk *walk, struct mapping *mappings,
                      size_t count, rekey_error *error) {
    bool remembering = count >= REMEMBERING_BATCH_MIN;
    if (remembering) {
        size_t skipped = rising_start(mappings, count);
        recall(finder, mappings + skipped, count - skipped);
    }
    walk->searched_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!mapping_settled(&mappings[i]) && !walk_to(walk, &mappings[i], error))
            return false;
    return !remembering || !walk->searched_count || finder->full || remember(finder, walk, error);
}

bool finder_find(struct finder *finder, struct mapping *mappings, size_t count, uint64_t *snapshot,
                 rekey_error *error) {
    struct transaction transaction;
    if (!database_read(finder->database, &transaction, error))
        return false;
    *snapshot = transaction.snapshot;
    struct walk walk; /* not zeroed: it is large */
    walk.cursor = transaction.cursor;
    walk.sought = (struct slice){0};
    walk.rises = 0;
    bool ok = true;
    for (size_t done = 0; ok && done < count; done += PART_SIZE)
        ok = find_part(finder, &walk, mappings + done, size_min(count - done, PART_SIZE), error);
    transaction_end(&transaction);
    return ok;
}

void finder_init(struct finder *finder, struct database *database) {
    *finder = (struct finder){.database = database, .lock = PTHREAD_RWLOCK_INITIALIZER};
}

void finder_free(struct finder *finder) {
    key_table_free(&finder->remembered);
}
