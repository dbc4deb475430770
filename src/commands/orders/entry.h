/* An entry is one or more rows that belong together, packed as a record for a sorter.
 * Each row starts as an entry of its own, and ends in the entry of its whole order or user. */
#pragma once

#include "base/buffer.h"

#define NO_TIME INT64_MAX

/* Ends each cell of a row. No UTF-8 text holds this byte. */
#define CELL_END "\xff"

/* Where a row is among the inputs: the file's index above its line, so that they sort in order. */
enum {
    LINE_BITS = 40
};

static inline uint64_t position_of(size_t file, uint64_t line) {
    return (uint64_t)file << LINE_BITS | line;
}

static inline size_t position_file(uint64_t position) {
    return position >> LINE_BITS;
}

static inline uint64_t position_line(uint64_t position) {
    return position & ((UINT64_C(1) << LINE_BITS) - 1);
}

/* Only a good entry has rows. */
enum entry_state {
    ENTRY_GOOD,
    ENTRY_BAD,    /* a bad row belongs to this order */
    ENTRY_SUSPECT /* a broken one may */
};

struct entry_facts {
    int64_t time;
    uint32_t size; /* of what DynamoDB would store */
    enum entry_state state;
};

struct entry {
    struct slice user, order; /* empty if there is none; neither holds a NUL */
    uint64_t position;        /* of the first row */
    struct entry_facts facts;
    struct slice rows;
};

/* Records sort by this ID, and then by position. */
enum entry_key {
    BY_USER,
    BY_ORDER
};

void entry_append(struct buffer *records, enum entry_key key, const struct entry *entry);

/* Takes the first of some records, which must not be empty. The entry borrows from them. */
struct entry entry_take(struct slice *records, enum entry_key key);

struct row_place {
    uint64_t position;
    uint64_t offset, size; /* of the row as it came, in the copy of the inputs */
};

struct packed_row {
    struct row_place place;
    struct slice cells; /* decoded, each followed by CELL_END */
};

void packed_row_append(struct buffer *rows, struct packed_row row);

/* False if none is left. */
bool packed_row_take(struct slice *rows, struct packed_row *row);

/* There must be one. */
struct packed_row packed_row_first(struct slice rows);

size_t packed_row_count(struct slice rows);

/* Takes the first rows, of which there must be one, for as long as they are of the same file. */
struct slice packed_part_take(struct slice *rows);

/* There must be one. */
static inline struct slice packed_cell_take(struct slice *cells) {
    struct slice cell = slice_between(cells->data, memchr(cells->data, *CELL_END, cells->size));
    *cells = slice_from(*cells, cell.size + 1);
    return cell;
}
