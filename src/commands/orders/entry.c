/*     entry:  key ID, NUL, position (big-endian), other ID, NUL, facts, size of the rows, rows
 *     row:    place, size of the cells, cells */
#include "commands/orders/entry.h"

#include "commands/orders/record.h"

#include <endian.h>

static void append_id(struct buffer *records, struct slice id) {
    buffer_append_slice(records, id);
    buffer_append(records, "", 1);
}

static struct slice take_id(struct slice *records) {
    struct slice id = slice_of(records->data);
    *records = slice_from(*records, id.size + 1);
    return id;
}

void entry_append(struct buffer *records, enum entry_key key, const struct entry *entry) {
    uint64_t position = htobe64(entry->position);
    append_id(records, key == BY_USER ? entry->user : entry->order);
    buffer_append(records, &position, sizeof position);
    append_id(records, key == BY_USER ? entry->order : entry->user);
    buffer_append(records, &entry->facts, sizeof entry->facts);
    append_counted(records, entry->rows);
}

struct entry entry_take(struct slice *records, enum entry_key key) {
    struct entry entry;
    struct slice first = take_id(records);
    take_value(records, &entry.position, sizeof entry.position);
    entry.position = be64toh(entry.position);
    struct slice second = take_id(records);
    entry.user = key == BY_USER ? first : second;
    entry.order = key == BY_USER ? second : first;
    take_value(records, &entry.facts, sizeof entry.facts);
    entry.rows = take_counted(records);
    return entry;
}

void packed_row_append(struct buffer *rows, struct packed_row row) {
    buffer_append(rows, &row.place, sizeof row.place);
    append_counted(rows, row.cells);
}

bool packed_row_take(struct slice *rows, struct packed_row *row) {
    if (!rows->size)
        return false;
    take_value(rows, &row->place, sizeof row->place);
    row->cells = take_counted(rows);
    return true;
}

struct packed_row packed_row_first(struct slice rows) {
    struct packed_row row = {0};
    packed_row_take(&rows, &row);
    return row;
}

size_t packed_row_count(struct slice rows) {
    size_t count = 0;
    for (struct packed_row row; packed_row_take(&rows, &row);)
        count++;
    return count;
}

struct slice packed_part_take(struct slice *rows) {
    const char *start = rows->data;
    size_t file = position_file(packed_row_first(*rows).place.position);
    while (rows->size && position_file(packed_row_first(*rows).place.position) == file)
        packed_row_take(rows, &(struct packed_row){0});
    return slice_between(start, rows->data);
}
