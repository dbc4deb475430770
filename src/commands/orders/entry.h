/* An entry is one or more rows of a file that belong together, packed as a record for a sorter.
 * Each row starts as an entry of its own, and ends in the entry of its whole order or user. */
#pragma once

#include "base/buffer.h"

#define NO_TIME INT64_MAX

/* Ends each cell of a row. No UTF-8 text holds this byte. */
#define CELL_END "\xff"

enum entry_state {
    ENTRY_GOOD,
    ENTRY_BAD,    /* a bad row, whose `text` is the reason */
    ENTRY_SUSPECT /* no row, but a sign that a broken one may belong to this order */
};

struct entry_facts {
    int64_t time;
    uint32_t size; /* of what DynamoDB would store */
    enum entry_state state;
};

struct entry {
    struct slice user, order; /* empty if there is none; neither holds a NUL */
    uint64_t line;            /* of the first row */
    struct entry_facts facts;
    struct slice rows;
};

/* Records sort by this ID, and then by line. */
enum entry_key {
    BY_USER,
    BY_ORDER
};

void entry_append(struct buffer *records, enum entry_key key, const struct entry *entry);

/* Takes the first of some records, which must not be empty. The entry borrows from them. */
struct entry entry_take(struct slice *records, enum entry_key key);

/* Where a row is, as it came, in the copy of the input. */
struct row_place {
    uint64_t line, offset, size;
};

struct row {
    struct row_place place;
    struct slice text; /* its decoded cells */
};

void row_append(struct buffer *rows, struct row row);

/* False if none is left. */
bool row_take(struct slice *rows, struct row *row);

/* There must be one. */
struct row row_first(struct slice rows);

size_t row_count(struct slice rows);
