#include "store/folder/records.h"

#include <endian.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define SETTINGS_KEY SLICE("\0\0\0\0")

enum {
    CHECKSUM_SIZE = 4
};

static MDB_val value_of(struct slice bytes) {
    return (MDB_val){bytes.size, (void *)bytes.data};
}

static uint32_t checksum(struct slice key, struct slice content) {
    uint64_t seed = XXH3_64bits(key.data, key.size);
    return htole32((uint32_t)XXH3_64bits_withSeed(content.data, content.size, seed));
}

bool records_fetch(MDB_cursor *cursor, MDB_cursor_op step, struct slice sought,
                   struct record *record, rekey_error *error) {
    MDB_val key = value_of(sought), value;
    int code = mdb_cursor_get(cursor, &key, &value, step);
    *record = (struct record){0};
    if (code)
        return code == MDB_NOTFOUND || database_check(code, error);

    record->key = (struct slice){key.mv_data, key.mv_size};
    record->content = (struct slice){value.mv_data, value.mv_size - CHECKSUM_SIZE};
    bool well_formed =
        key.mv_size >= KEY_HEAD_SIZE && key.mv_size <= KEY_MAX_SIZE &&
        (key.mv_size == KEY_HEAD_SIZE ? value.mv_size > sizeof(uint64_t) + CHECKSUM_SIZE
                                      : record->content.size == sizeof(struct uuid));
    uint32_t expected = well_formed ? checksum(record->key, record->content) : 0;
    if (!well_formed ||
        memcmp(record->content.data + record->content.size, &expected, CHECKSUM_SIZE) != 0)
        return FAIL_DAMAGED(error, "a record fails its checksum");
    return true;
}

static bool put(MDB_cursor *cursor, struct record record, unsigned flags, const char **place,
                rekey_error *error) {
    MDB_val key = value_of(record.key), value = {record.content.size + CHECKSUM_SIZE, NULL};
    int code = mdb_cursor_put(cursor, &key, &value, flags | MDB_RESERVE);
    if (code == MDB_KEYEXIST)
        return FAIL_DAMAGED(error, "a mapping appeared without the write lock");
    if (code)
        return database_check(code, error);
    uint32_t sum = checksum(record.key, record.content);
    memcpy(mempcpy(value.mv_data, record.content.data, record.content.size), &sum, sizeof sum);
    *place = value.mv_data;
    return true;
}

bool records_read_settings(struct transaction *transaction, uint64_t *revision, struct buffer *text,
                           rekey_error *error) {
    struct record record;
    *revision = 0;
    if (!records_fetch(transaction->cursor, MDB_FIRST, SLICE(""), &record, error))
        return false;
    if (!record.key.data)
        return true;
    if (!slice_equal(record.key, SETTINGS_KEY))
        return FAIL_DAMAGED(error, "its settings are gone");
    memcpy(revision, record.content.data, sizeof *revision);
    *revision = be64toh(*revision);
    if (text)
        buffer_append_slice(text, slice_from(record.content, sizeof *revision));
    return !text || buffer_check(text, error);
}

bool records_write_settings(struct transaction *transaction, uint64_t revision, struct slice text,
                            rekey_error *error) {
    struct buffer content = {0};
    const char *place;
    buffer_append(&content, &(uint64_t){htobe64(revision)}, sizeof revision);
    buffer_append_slice(&content, text);
    bool ok = buffer_check(&content, error) &&
              put(transaction->cursor, (struct record){SETTINGS_KEY, buffer_slice(&content)}, 0,
                  &place, error);
    buffer_free(&content);
    return ok;
}

bool records_insert(MDB_cursor *cursor, struct record mapping, const char **place,
                    rekey_error *error) {
    return put(cursor, mapping, MDB_NOOVERWRITE, place, error);
}

/* Copies out the mappings that follow the key in `last`, each as key and UUID, and moves it on. */
static bool read_next_page(struct database *database, struct buffer *last, struct buffer *page,
                           rekey_error *error) {
    struct transaction transaction;
    if (!database_read(database, &transaction, error))
        return false;
    buffer_clear(page);
    struct record record, previous;
    bool ok =
        records_fetch(transaction.cursor, MDB_SET_KEY, buffer_slice(last), &previous, error) &&
        (previous.key.data || FAIL_DAMAGED(error, "a record cannot be found by its key"));
    while (ok && page->size < MIB &&
           (ok = records_fetch(transaction.cursor, MDB_NEXT, SLICE(""), &record, error)) &&
           record.key.data) {
        ok = slice_compare(previous.key, record.key) < 0 ||
             FAIL_DAMAGED(error, "its records are out of order");
        buffer_append_slice(page, record.key);
        buffer_append_slice(page, record.content);
        previous = record;
    }
    buffer_clear(last);
    if (ok)
        buffer_append_slice(last, previous.key);
    transaction_end(&transaction);
    return ok && buffer_check(page, error) && buffer_check(last, error);
}

static bool visit_page(struct slice page, const struct settings *settings,
                       const struct store_visitor *visitor, uint64_t *visited, rekey_error *error) {
    for (; page.size; ++*visited) {
        struct mapping mapping = mapping_from_key(page.data);
        mapping.state = MAPPING_FOUND;
        memcpy(&mapping.uuid, mapping.id + mapping.id_size, sizeof mapping.uuid);
        if (mapping.kind >= settings->kind_count)
            return FAIL_AS(error, REKEY_TRY_LATER, "a kind was added while it was read; try again");
        if (!visitor->mapping(visitor->context, &mapping, error))
            return false;
        page = slice_from(page, KEY_HEAD_SIZE + mapping.id_size + sizeof mapping.uuid);
    }
    return true;
}

/* A page at a time, so that a slow visitor pins no snapshot. Mappings are only ever added, so none
 * that was there at the start can be missed. */
bool records_scan(struct database *database, const struct settings *settings,
                  const struct store_visitor *visitor, const struct stop *stop,
                  rekey_error *error) {
    struct buffer last = {0}, page = {0};
    buffer_append_slice(&last, SETTINGS_KEY);
    uint64_t expected = 0, visited = 1; /* the settings */
    bool ok = buffer_check(&last, error) && database_count_records(database, &expected, error);
    do
        ok = ok && stop_check(stop, error) && read_next_page(database, &last, &page, error) &&
             visit_page(buffer_slice(&page), settings, visitor, &visited, error);
    while (ok && page.size);
    buffer_free(&last);
    buffer_free(&page);
    return ok && (visited >= expected || FAIL_DAMAGED(error, "some records cannot be reached"));
}
