/* A file's columns as DynamoDB attributes: their names, a row's values, and how a row differs from
 * a stored one. A row is its decoded cells, each followed by CELL_END. */
#pragma once

#include "commands/orders/times.h"

#include <jansson.h>

/* Start from zeros. */
struct columns {
    const struct csv_header *header;
    json_t *names;       /* an array: each column's own, unless that is empty or taken */
    size_t row_overhead; /* what a row adds to the size of an item, besides its text */

    /* For orders, the caller sets these once the columns are named. */
    const struct time_rules *times;
    size_t time_column;
};

/* `taken` is a list of names to keep clear of, and ends in NULL. */
MUST_USE bool columns_name(struct columns *columns, const struct reader *reader,
                           const char *const *taken, rekey_error *error);

struct slice column_name(const struct columns *columns, size_t column);

/* Adds the row's cells to `map`, which it consumes and gives back; NULL without memory. */
json_t *columns_fill(const struct columns *columns, struct slice row, json_t *map);

/* Whether `stored` holds this row and `others` more attributes. If not, appends how it differs.
 * What changes when an export is only saved again does not count: the order of the columns, the
 * spelling of their names, the spaces around cells and the line ends within them, the case of
 * UUIDs, and the spelling of the time. */
bool columns_match(const struct columns *columns, struct slice row, json_t *stored, size_t others,
                   struct buffer *difference);

void columns_free(struct columns *columns);
