#include "store/folder/lmdb_reader.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

uint32_t lmdb_record_checksum(struct lmdb_record record) {
    uint64_t seed = XXH3_64bits(record.key.data, record.key.size);
    return htole32((uint32_t)XXH3_64bits_withSeed(record.content.data, record.content.size, seed));
}

static bool fail_malformed(rekey_error *error) {
    return FAIL_DAMAGED(error, "a page of " FORMAT1_DATA_FILE " is malformed");
}

/* ---- Pages ---- */

static bool read_bytes(const struct format1 *store, void *bytes, size_t size, uint64_t offset,
                       rekey_error *error) {
    ssize_t got = offset < INT64_MAX / 2 ? pread(store->data, bytes, size, (off_t)offset) : 0;
    return got == (ssize_t)size ||
           (got < 0 ? FAIL_ERRNO(error, "cannot read " FORMAT1_DATA_FILE)
                    : FAIL_DAMAGED(error, FORMAT1_DATA_FILE " is cut short"));
}

static bool read_meta(const struct format1 *store, struct lmdb_meta *meta, rekey_error *error) {
    struct lmdb_meta second;
    if (!read_bytes(store, meta, sizeof *meta, 0, error))
        return false;
    uint32_t page_size = meta->free.page_size;
    if (meta->magic != LMDB_MAGIC || page_size < 512 || page_size > LMDB_PAGE_MAX ||
        page_size % 512)
        return fail_malformed(error);
    if (!read_bytes(store, &second, sizeof second, page_size, error))
        return false;
    if (second.commit > meta->commit)
        *meta = second;
    return (second.magic == LMDB_MAGIC && second.free.page_size == page_size &&
            meta->main.depth <= HEIGHT_MAX) ||
           fail_malformed(error);
}

/* How many records there were after the last commit, as noted outside LMDB; or 0. */
static uint64_t read_tally(const struct format1 *store) {
    struct {
        uint64_t records, bytes, checksum;
    } tally;
    int descriptor = openat(store->folder, FORMAT1_TALLY_FILE, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    bool sound = read(descriptor, &tally, sizeof tally) == sizeof tally &&
                 tally.checksum == XXH3_64bits(&tally, sizeof tally - sizeof tally.checksum);
    close(descriptor);
    return sound ? tally.records : 0;
}

/* Starts it on the last commit. */
static bool cursor_start(struct lmdb_cursor *cursor, rekey_error *error) {
    uint64_t tally = read_tally(cursor->store);
    cursor->outdated = false;
    if (!read_meta(cursor->store, &cursor->meta, error))
        return false;
    if (cursor->meta.main.records < tally && !cursor->store->salvaging)
        return FAIL_GONE_BACK(error, FORMAT1_DATA_FILE, FORMAT1_TALLY_FILE);
    /* The tally follows the sync. */
    if (cursor->meta.main.records > tally && fdatasync(cursor->store->data) != 0 &&
        errno != EROFS && errno != EINVAL)
        return FAIL_ERRNO(error, "cannot sync " FORMAT1_DATA_FILE);
    size_t page_size = cursor->meta.free.page_size;
    if (!buffer_reserve(&cursor->pages, cursor->meta.main.depth * page_size))
        return FAIL_MEMORY(error);
    for (size_t depth = 0; depth < cursor->meta.main.depth; depth++)
        cursor->levels[depth] = (struct lmdb_level){
            .page = (struct lmdb_page *)(cursor->pages.data + depth * page_size)};
    return true;
}

void lmdb_close(struct lmdb_cursor *cursor) {
    buffer_free(&cursor->pages);
    buffer_free(&cursor->value);
}

static bool read_current(struct lmdb_cursor *cursor, void *bytes, size_t size, uint64_t offset,
                         rekey_error *error) {
    struct lmdb_meta now;
    if (!read_bytes(cursor->store, bytes, size, offset, error) ||
        !read_meta(cursor->store, &now, error))
        return false;
    cursor->outdated = memcmp(&now, &cursor->meta, sizeof now) != 0;
    return !cursor->outdated;
}

static bool is_leaf(const struct lmdb_cursor *cursor, size_t depth) {
    return depth + 1 == cursor->meta.main.depth;
}

static bool load_page(struct lmdb_cursor *cursor, size_t depth, uint64_t number,
                      rekey_error *error) {
    struct lmdb_level *level = &cursor->levels[depth];
    struct lmdb_page *page = level->page;
    size_t size = cursor->meta.free.page_size;
    level->index = 0;
    if (level->count && page->number == number)
        return true;
    level->count = 0;
    if (!read_current(cursor, page, size, number * size, error))
        return false;
    if (page->number != number || page->index_end <= sizeof *page + 1 || page->index_end > size ||
        page->flags != (is_leaf(cursor, depth) ? LMDB_LEAF : LMDB_BRANCH))
        return fail_malformed(error);
    level->count = (page->index_end - sizeof *page) / sizeof(uint16_t);
    return true;
}

/* `rest` is what follows the key in the page. */
static bool read_node(const struct lmdb_cursor *cursor, size_t depth, size_t index,
                      struct lmdb_node *node, struct slice *key, struct slice *rest,
                      rekey_error *error) {
    struct slice page = {(char *)cursor->levels[depth].page, cursor->meta.free.page_size};
    uint16_t start;
    memcpy(&start, page.data + sizeof(struct lmdb_page) + index * sizeof start, sizeof start);
    if (start + sizeof *node > page.size)
        return fail_malformed(error);
    memcpy(node, page.data + start, sizeof *node);
    *rest = slice_from(page, start + sizeof *node);
    *key = slice_head(*rest, node->key_size);
    *rest = slice_from(*rest, key->size);
    return true;
}

/* ---- Records ---- */

static bool read_record(struct lmdb_cursor *cursor, size_t index, struct lmdb_record *record,
                        rekey_error *error) {
    struct lmdb_node node;
    struct slice value;
    if (!read_node(cursor, cursor->meta.main.depth - 1U, index, &node, &record->key, &value, error))
        return false;
    size_t first;
    if (node.flags == LMDB_OVERFLOWS && value.size >= sizeof first && node.value_size < VALUE_MAX) {
        memcpy(&first, value.data, sizeof first);
        if (!buffer_reserve(&cursor->value, node.value_size))
            return FAIL_MEMORY(error);
        value = (struct slice){cursor->value.data, node.value_size};
        if (!read_current(cursor, cursor->value.data, value.size,
                          first * cursor->meta.free.page_size + sizeof(struct lmdb_page), error))
            return false;
    }
    uint32_t stored;
    struct slice key = record->key;
    if (node.value_size > value.size || node.value_size < sizeof(struct uuid) + sizeof stored ||
        key.size < KEY_HEAD_SIZE || key.size > KEY_MAX_SIZE || key.size != key_size(key.data))
        return fail_malformed(error);
    record->content = slice_head(value, node.value_size - sizeof stored);
    memcpy(&stored, value.data + record->content.size, sizeof stored);
    return stored == lmdb_record_checksum(*record) ||
           FAIL_DAMAGED(error, "a record fails its checksum");
}

/* Moves one level's index on to the last node that is not above `sought`, if there is one. */
static bool search_page(struct lmdb_cursor *cursor, size_t depth, struct slice sought,
                        rekey_error *error) {
    struct lmdb_level *level = &cursor->levels[depth];
    for (size_t count = sought.size ? level->count : 0; count > 1; count -= count / 2) {
        size_t middle = level->index + count / 2;
        struct lmdb_node node;
        struct lmdb_record record;
        if (!(is_leaf(cursor, depth)
                  ? read_record(cursor, middle, &record, error)
                  : read_node(cursor, depth, middle, &node, &record.key, &record.content, error)))
            return false;
        if (slice_compare(record.key, sought) <= 0)
            level->index = middle;
    }
    return true;
}

/* From the node that the level above `depth` is at, down to the last record that is not above
 * `sought`, or else the first. */
static bool descend(struct lmdb_cursor *cursor, size_t depth, struct slice sought,
                    struct lmdb_record *record, rekey_error *error) {
    *record = (struct lmdb_record){0};
    for (; depth < cursor->meta.main.depth; depth++) {
        struct lmdb_node node = {0};
        struct slice key, rest;
        if (depth && !read_node(cursor, depth - 1, cursor->levels[depth - 1].index, &node, &key,
                                &rest, error))
            return false;
        uint64_t page =
            depth ? (uint64_t)node.flags << 32 | node.value_size : cursor->meta.main.root;
        if (!load_page(cursor, depth, page, error) || !search_page(cursor, depth, sought, error))
            return false;
    }
    return !depth || read_record(cursor, cursor->levels[depth - 1].index, record, error);
}

bool lmdb_seek(struct lmdb_cursor *cursor, struct slice sought, struct lmdb_record *record,
               rekey_error *error) {
    while (!descend(cursor, 0, sought, record, error))
        if (!cursor->outdated || !cursor_start(cursor, error))
            return false;
    return true;
}

static bool step(struct lmdb_cursor *cursor, struct lmdb_record *record, rekey_error *error) {
    for (size_t depth = cursor->meta.main.depth; depth--;)
        if (++cursor->levels[depth].index < cursor->levels[depth].count)
            return descend(cursor, depth + 1, SLICE(""), record, error);
    *record = (struct lmdb_record){0};
    return true;
}

bool lmdb_next(struct lmdb_cursor *cursor, struct slice last, struct lmdb_record *record,
               rekey_error *error) {
    while (!step(cursor, record, error))
        if (!cursor->outdated || !cursor_start(cursor, error) ||
            !lmdb_seek(cursor, last, record, error))
            return false;
    return !record->key.data || slice_compare(last, record->key) < 0 ||
           FAIL_DAMAGED(error, "its records are out of order");
}

bool lmdb_open(struct lmdb_cursor *cursor, struct lmdb_record *record, rekey_error *error) {
    if (!cursor_start(cursor, error) || !lmdb_seek(cursor, SLICE(""), record, error))
        return false;
    bool never_initialised = !cursor->meta.main.records && !record->key.data &&
                             faccessat(cursor->store->folder, FORMAT1_MARKER_FILE, F_OK, 0) != 0;
    return never_initialised || (record->key.data && slice_equal(record->key, SETTINGS_KEY)) ||
           FAIL_DAMAGED(error, "its settings are gone");
}
