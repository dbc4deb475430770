/* Format 1 is one LMDB database:
 *
 *     a mapping      key: see mapping.h     value: UUID, checksum
 *     the settings   key: four zero bytes   value: revision (8 bytes, big-endian), JSON, checksum
 *
 * The checksum is the low 32 bits, little-endian, of the XXH3 of what precedes it in the value,
 * seeded with the XXH3 of the key.
 *
 * LMDB follows a damaged page wherever it points, and needs to write its lock file. So its pages
 * are read here, with bounds. They are not reused before the next commit, so a page counts if the
 * last commit is still the same once it has been read. */
#pragma once

#include "store/folder/file.h"
#include "store/mapping.h"

#define FORMAT1_DATA_FILE "data.mdb"
#define FORMAT1_READERS_FILE "lock.mdb"
#define FORMAT1_LOCK_FILE "write.lock" /* as in write_lock.h */
#define FORMAT1_MARKER_FILE "initialised"
#define FORMAT1_TALLY_FILE "tally"
#define FORMAT1_NOTICE_DRAFT "data.mdb.part"

/* Both descriptors are borrowed. */
struct format1 {
    int data; /* -1 if there is no such store */
    int folder;
    bool salvaging; /* so the tally is not held against it */
};

#define SETTINGS_KEY SLICE("\0\0\0\0")
#define LMDB_MAGIC 0xbeefc0de

enum {
    LMDB_PAGE_MAX = 32 * KIB,
    LMDB_BRANCH = 1,
    LMDB_LEAF = 2,
    LMDB_OVERFLOW = 4,
    LMDB_META = 8,
    LMDB_OVERFLOWS = 1, /* of a node, whose value is then the number of a page */
    VALUE_MAX = 64 * MIB
};

/* LMDB 0.9's structures, in the machine's own word size and byte order. */
struct lmdb_page {
    size_t number;
    uint16_t unused, flags;
    union {
        struct {
            uint16_t index_end, nodes_start; /* the offsets of its nodes follow */
        };
        uint32_t overflow_pages;
    };
};

struct lmdb_node {
    uint32_t value_size; /* in a branch, this and `flags` give the child's page */
    uint16_t flags, key_size;
};

struct lmdb_meta {
    struct lmdb_page head;
    uint32_t magic, version;
    size_t address, map_size;
    struct {
        uint32_t page_size;
        uint16_t flags, depth;
        size_t branches, leaves, overflows, records, root;
    } free, main;
    size_t last_page, commit;
};

struct lmdb_record {
    struct slice key; /* without data, after the last */
    struct slice content;
};

/* Begins with `store`, and the rest zeroed. */
struct lmdb_cursor {
    const struct format1 *store;
    struct lmdb_meta meta;
    bool outdated; /* the last failure came from a commit */
    struct lmdb_level {
        struct lmdb_page *page;
        size_t count, index;
    } levels[HEIGHT_MAX];
    struct buffer pages, value;
};

uint32_t lmdb_record_checksum(struct lmdb_record record);

/* Starts the cursor on the last commit, at its first record. That is the settings, unless the first
 * `init` was cut short. A record is valid until the cursor moves. */
MUST_USE bool lmdb_open(struct lmdb_cursor *cursor, struct lmdb_record *record, rekey_error *error);

/* The last record that is not above `sought`. */
MUST_USE bool lmdb_seek(struct lmdb_cursor *cursor, struct slice sought, struct lmdb_record *record,
                        rekey_error *error);

/* The record after that of `last`, which the cursor is at. After damage, the next call goes on
 * behind it. */
MUST_USE bool lmdb_next(struct lmdb_cursor *cursor, struct slice last, struct lmdb_record *record,
                        rekey_error *error);

void lmdb_close(struct lmdb_cursor *cursor);
