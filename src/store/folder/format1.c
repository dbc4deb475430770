#include "store/folder/format1.h"

#include "base/json.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* ---- Reading ---- */

bool format1_read_settings(const struct format1 *store, uint64_t *revision, struct buffer *text,
                           rekey_error *error) {
    struct lmdb_cursor cursor = {.store = store};
    struct lmdb_record record;
    bool ok = lmdb_open(&cursor, &record, error);
    *revision = 0;
    buffer_clear(text);
    if (ok && record.key.data) {
        memcpy(revision, record.content.data, sizeof *revision);
        *revision = be64toh(*revision);
        buffer_append_slice(text, slice_from(record.content, sizeof *revision));
    }
    lmdb_close(&cursor);
    return ok && buffer_check(text, error);
}

bool format1_count(const struct format1 *store, uint64_t *mappings, rekey_error *error) {
    struct lmdb_cursor cursor = {.store = store};
    struct lmdb_record settings;
    bool ok = lmdb_open(&cursor, &settings, error);
    *mappings = size_max(cursor.meta.main.records, 1) - 1;
    lmdb_close(&cursor);
    return ok;
}

bool format1_find(const struct format1 *store, struct mapping *mappings, size_t count,
                  rekey_error *error) {
    struct lmdb_cursor cursor = {.store = store};
    struct lmdb_record record;
    bool ok = lmdb_open(&cursor, &record, error);
    for (struct mapping *mapping = mappings; ok && mapping < mappings + count; mapping++) {
        if (mapping_settled(mapping))
            continue;
        char room[KEY_MAX_SIZE];
        struct slice key = mapping_key(mapping, room);
        ok = lmdb_seek(&cursor, key, &record, error);
        if (ok && record.key.data && slice_equal(record.key, key)) {
            memcpy(&mapping->uuid, record.content.data, sizeof mapping->uuid);
            mapping->state = MAPPING_FOUND;
        }
    }
    lmdb_close(&cursor);
    return ok;
}

/* The mapping borrows `key`, into which the record's is copied. */
static struct mapping mapping_of_record(struct lmdb_record record, char key[KEY_MAX_SIZE]) {
    struct mapping mapping = mapping_from_key(memcpy(key, record.key.data, record.key.size));
    mapping.state = MAPPING_FOUND;
    memcpy(&mapping.uuid, record.content.data, sizeof mapping.uuid);
    return mapping;
}

static bool visit_records(struct lmdb_cursor *cursor, const struct store_visitor *visitor,
                          const struct stop *stop, rekey_error *error) {
    struct lmdb_record record;
    if (!lmdb_open(cursor, &record, error))
        return false;
    uint64_t expected = cursor->meta.main.records, visited = 0;
    for (; record.key.data; visited++) {
        char last[KEY_MAX_SIZE];
        struct mapping mapping = mapping_of_record(record, last);
        struct slice key = {last, record.key.size};
        if ((visited && !visitor->mapping(visitor->context, &mapping, error)) ||
            !stop_check(stop, error) || !lmdb_next(cursor, key, &record, error))
            return false;
    }
    return (visited >= expected && visited <= cursor->meta.main.records) ||
           FAIL_DAMAGED(error, "some records cannot be reached");
}

bool format1_scan(const struct format1 *store, const struct store_visitor *visitor,
                  const struct stop *stop, rekey_error *error) {
    struct lmdb_cursor cursor = {.store = store};
    bool ok = visit_records(&cursor, visitor, stop, error);
    lmdb_close(&cursor);
    return ok;
}

static bool salvage_records(struct lmdb_cursor *cursor, const struct salvage *salvage,
                            const struct stop *stop, rekey_error *error) {
    struct lmdb_record record;
    if (!lmdb_open(cursor, &record, error))
        return false;
    char last[KEY_MAX_SIZE] = {0}; /* the settings' */
    bool lost = false, any_lost = false;
    for (uint64_t visited = 0; stop_check(stop, error);) {
        if (!lmdb_next(cursor, (struct slice){last, key_size(last)}, &record, error)) {
            if (cursor->outdated)
                return false;
            lost = any_lost = true;
            continue;
        }
        if (lost && !salvage_report_loss(salvage, "any mappings", visited ? last : NULL,
                                         record.key.data, error))
            return false;
        lost = false;
        if (!record.key.data)
            return any_lost || visited + 1 >= cursor->meta.main.records ||
                   salvage_report_loss(salvage, "some mappings", NULL, NULL, error);
        struct mapping mapping = mapping_of_record(record, last);
        if (!salvage->visitor->mapping(salvage->visitor->context, &mapping, error))
            return false;
        visited++;
    }
    return false;
}

bool format1_salvage(const struct format1 *store, const struct salvage *salvage,
                     const struct stop *stop, rekey_error *error) {
    struct format1 strict = {store->data, .folder = store->folder};
    struct lmdb_cursor cursor = {.store = store};
    bool ok = (format1_count(&strict, &(uint64_t){0}, error) ||
               salvage_report_loss(salvage, "the latest mappings, anywhere", NULL, NULL, error)) &&
              salvage_records(&cursor, salvage, stop, error);
    lmdb_close(&cursor);
    return ok;
}

/* ---- Closing it to 0.1.0 ---- */

/* Pages for the end of a file. */
struct appendix {
    struct lmdb_meta meta; /* which leads to them */
    struct buffer pages;
};

/* Adds zeroed pages, and makes `last_page` the last of them. NULL without memory. */
static struct lmdb_page *append_pages(struct appendix *appendix, size_t count) {
    size_t size = count * appendix->meta.free.page_size;
    struct lmdb_page *first = buffer_extend(&appendix->pages, size);
    if (first) {
        memset(first, 0, size);
        first->number = appendix->meta.last_page + 1;
    }
    appendix->meta.last_page += count;
    return first;
}

/* Appends a copy of `page`, as the root, in which the first node has another head and `value`. */
static bool append_copy(struct appendix *appendix, const struct lmdb_page *page,
                        struct lmdb_node node, struct slice value, rekey_error *error) {
    struct lmdb_page *copy = append_pages(appendix, 1);
    if (!copy)
        return FAIL_MEMORY(error);
    memcpy(copy, page, appendix->meta.free.page_size);
    copy->number = appendix->meta.main.root = appendix->meta.last_page;
    char *start = (char *)copy + *(const uint16_t *)(page + 1);
    memcpy((char *)mempcpy(start, &node, sizeof node) + node.key_size, value.data, value.size);
    return true;
}

/* Appends the settings, marked with the new format, and a copy of `leaf` that leads to them. Takes
 * over `document`. */
static bool append_settings(struct appendix *appendix, const struct lmdb_page *leaf,
                            uint64_t revision, json_t *document, rekey_error *error) {
    struct buffer value = {0};
    buffer_append(&value, &(uint64_t){htobe64(revision)}, sizeof revision);
    bool ok = (json_object_set_new(document, "format", json_integer(FOLDER_FORMAT)) == 0 ||
               FAIL_MEMORY(error)) &&
              json_append_text(&value, document, JSON_COMPACT, error);
    json_decref(document);
    uint32_t checksum =
        lmdb_record_checksum((struct lmdb_record){SETTINGS_KEY, buffer_slice(&value)});
    buffer_append(&value, &checksum, sizeof checksum);

    size_t count = (sizeof *leaf + value.size) / appendix->meta.free.page_size + 1;
    struct lmdb_page *first = append_pages(appendix, count);
    if ((ok = ok && buffer_check(&value, error) && (first || FAIL_MEMORY(error)))) {
        size_t number = first->number;
        first->flags = LMDB_OVERFLOW;
        first->overflow_pages = (uint32_t)count;
        memcpy(first + 1, value.data, value.size);
        struct lmdb_node node = {(uint32_t)value.size, LMDB_OVERFLOWS, KEY_HEAD_SIZE};
        ok = append_copy(appendix, leaf, node, (struct slice){(char *)&number, sizeof number},
                         error);
    }
    buffer_free(&value);
    return ok;
}

/* The pages, and then the meta in place of both, since a running 0.1.0 chooses by its lock file. */
static bool write_appendix(struct appendix *appendix, int descriptor, rekey_error *error) {
    struct lmdb_meta *meta = &appendix->meta;
    size_t page_size = meta->free.page_size;
    off_t start = (off_t)((meta->last_page + 1) * page_size - appendix->pages.size);
    bool ok = file_write_at(descriptor, buffer_slice(&appendix->pages), start) &&
              fdatasync(descriptor) == 0;
    for (size_t i = 0; ok && i < 2; i++, meta->commit--) {
        meta->head.number = meta->commit % 2;
        ok = file_write_at(descriptor, (struct slice){(char *)meta, sizeof *meta},
                           (off_t)(meta->head.number * page_size));
    }
    return (ok && fdatasync(descriptor) == 0) ||
           FAIL_ERRNO(error, "cannot write " FORMAT1_DATA_FILE);
}

/* A commit as LMDB would make it: new copies of the pages on the way to the settings. */
static bool seal(struct lmdb_cursor *cursor, int descriptor, uint64_t revision,
                 struct slice settings, rekey_error *error) {
    struct lmdb_record record;
    if (!lmdb_open(cursor, &record, error))
        return false;
    if (!record.key.data)
        return true;
    struct appendix appendix = {.meta = cursor->meta};
    appendix.meta.last_page =
        (size_t)(lseek(descriptor, 0, SEEK_END) - 1) / cursor->meta.free.page_size;
    size_t depth = cursor->meta.main.depth - 1U;
    bool ok = append_settings(&appendix, cursor->levels[depth].page, revision,
                              json_parse(settings, 0), error);
    while (ok && depth--) {
        uint64_t child = appendix.meta.main.root;
        struct lmdb_node node = {(uint32_t)child, (uint16_t)(child >> 32), 0};
        ok = append_copy(&appendix, cursor->levels[depth].page, node, SLICE(""), error);
    }
    ok = ok && write_appendix(&appendix, descriptor, error);
    buffer_free(&appendix.pages);
    return ok;
}

bool format1_seal(const struct format1 *store, uint64_t revision, struct slice settings,
                  rekey_error *error) {
    int descriptor = openat(store->folder, FORMAT1_DATA_FILE, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL_ERRNO(error, "cannot write " FORMAT1_DATA_FILE);
    struct lmdb_cursor cursor = {.store = store};
    bool ok = seal(&cursor, descriptor, revision, settings, error);
    lmdb_close(&cursor);
    close(descriptor);
    return ok;
}

/* A database with no mappings, and settings that say nothing but their format. */
static bool write_notice(int descriptor, rekey_error *error) {
    enum {
        NODE_START = PAGE_BYTES / 2
    };
    union {
        struct {
            struct lmdb_page head;
            uint16_t first;
        };
        char bytes[PAGE_BYTES];
    } leaf = {.bytes = {0}};
    leaf.head = (struct lmdb_page){.flags = LMDB_LEAF,
                                   .index_end = sizeof leaf.head + sizeof leaf.first,
                                   .nodes_start = leaf.first = NODE_START};
    struct appendix appendix = {.meta = {.head.flags = LMDB_META,
                                         .magic = LMDB_MAGIC,
                                         .version = 1,
                                         .free = {PAGE_BYTES, .root = SIZE_MAX},
                                         .main = {.depth = 1, .leaves = 1, .records = 1},
                                         .last_page = 1,
                                         .commit = 1}};
    bool ok = append_settings(&appendix, &leaf.head, UINT32_MAX, json_object(), error) &&
              write_appendix(&appendix, descriptor, error);
    buffer_free(&appendix.pages);
    return ok;
}

bool format1_retire(const struct format1 *store, rekey_error *error) {
    const char *const needless[] = {FORMAT1_TALLY_FILE, FORMAT1_READERS_FILE, FORMAT1_LOCK_FILE};
    for (size_t i = 0; i < COUNT_OF(needless); i++)
        if (unlinkat(store->folder, needless[i], 0) != 0 && errno != ENOENT)
            return FAIL_ERRNO(error, "cannot remove %s", needless[i]);
    int folder = store->folder;
    int notice =
        openat(folder, FORMAT1_NOTICE_DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool ok = ((notice >= 0 && file_copy_access(store->data, notice)) ||
               FAIL_ERRNO(error, "cannot write " FORMAT1_NOTICE_DRAFT)) &&
              write_notice(notice, error) &&
              (renameat(folder, FORMAT1_NOTICE_DRAFT, folder, FORMAT1_DATA_FILE) == 0 ||
               FAIL_ERRNO(error, "cannot replace " FORMAT1_DATA_FILE));
    if (notice >= 0)
        close(notice);
    return ok;
}
