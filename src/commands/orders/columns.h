/* A file's columns as DynamoDB attributes: their names, a row's values, and how a row differs from
 * a stored one. A row is given by its decoded cells, each followed by CELL_END. */
#pragma once

#include "base/arena.h"
#include "commands/orders/times.h"
#include "csv/reader.h"

#include <jansson.h>

enum {
    TIME_COLUMNS_MAX = 8
};

struct column {
    struct slice name;    /* its own, unless that is empty or taken; ends in a NUL */
    struct slice opening; /* the JSON of its attribute, up to the value */
    bool unnamed, is_time;
};

/* Start from zeros. It outlives the file, and serves all that have the same header. */
struct columns {
    VECTOR(struct column) all;
    struct arena text;
    size_t row_overhead; /* what a row adds to the size of an item, besides its text */

    const struct time_rules *times;
    size_t time_columns[TIME_COLUMNS_MAX], time_count;
};

/* `taken` is a list of names to keep clear of, and ends in NULL. */
MUST_USE bool columns_name(struct columns *columns, const struct reader *reader,
                           const char *const *taken, rekey_error *error);

void columns_add_time(struct columns *columns, size_t column, const struct time_rules *rules);

bool columns_equal(const struct columns *a, const struct columns *b);

static inline struct slice column_name(const struct columns *columns, size_t column) {
    return columns->all.items[column].name;
}

/* The cells of the time columns, joined with spaces, less those that are missing. */
struct joined_time {
    char text[256]; /* what fills it is too long for a time */
    size_t size;
};

void joined_time_add(struct joined_time *time, struct slice cell);

/* Appends the cells as attributes in JSON, with commas between them. */
void columns_write(const struct columns *columns, struct slice cells, struct buffer *body);

/* Whether `stored` holds this row and `others` more attributes. If not, appends how it differs.
 * What changes when an export is only saved again does not count: the order of the columns, the
 * spelling of their names, the spaces around cells and the line ends within them, the case of
 * UUIDs, and the spelling of the time. */
bool columns_match(const struct columns *columns, struct slice cells, json_t *stored, size_t others,
                   struct buffer *difference);

void columns_free(struct columns *columns);
