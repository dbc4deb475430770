#include "csv/cursor.h"

#include "base/text.h"
#include "io/source.h"

#include <inttypes.h>

void cursor_start(struct cursor *cursor, const struct layout *layout, const struct csv_chunk *chunk,
                  size_t columns_needed) {
    for (size_t i = 0; i < vector_count(&layout->wanted); i++)
        columns_needed = size_max(columns_needed, layout->wanted.items[i] + 1);
    cursor->layout = layout;
    cursor->chunk = chunk;
    cursor->next = 0;
    cursor->columns_needed = size_min(columns_needed, CSV_MAX_COLUMNS);
}

/* Where files were joined, each one's byte-order mark precedes its header. */
static inline struct slice as_name(const struct cursor *cursor, size_t column) {
    struct slice cell = cursor_cell(cursor, column);
    if (slice_starts_with(cell, BYTE_ORDER_MARK))
        cell = slice_from(cell, BYTE_ORDER_MARK.size);
    return slice_trim(cell_content(cell));
}

static bool repeats_header(const struct cursor *cursor) {
    const struct csv_header *header = &cursor->layout->header;
    if (slice_equal(cursor_bytes(cursor), buffer_slice(&header->bytes)))
        return true;
    if (cursor->cell_count != header->column_count &&
        cursor->cell_count + cursor->layout->trailing_delimiter != header->column_count)
        return false;
    for (size_t i = 0; i < cursor->cell_count; i++) {
        struct slice cell = as_name(cursor, i), name = header_name(header, i);
        /* In a single column, too little else would tell an ID from a respelt header. */
        if (!slice_equal(cell, name) && !(header->column_count > 1 && names_are_alike(cell, name)))
            return false;
    }
    return true;
}

static bool has_cell(const struct cursor *cursor, bool (*matches)(struct slice, struct slice),
                     struct slice name) {
    for (size_t column = 0; column < cursor->cell_count; column++)
        if (matches(as_name(cursor, column), name))
            return true;
    return false;
}

static bool is_other_header(const struct cursor *cursor, bool starts_with_name) {
    const struct layout *layout = cursor->layout;
    for (size_t column = 0; !starts_with_name && column < cursor->cell_count; column++)
        if (as_name(cursor, column).size && is_digit(*as_name(cursor, column).data))
            return false;
    size_t count = vector_count(&layout->wanted);
    for (size_t i = 0; i < count; i++) {
        struct slice name = header_name(&layout->header, layout->wanted.items[i]);
        /* "ID" alone is also a state and a country, and in a lone column, an ID. */
        bool weak = cursor->cell_count == 1 || (count == 1 && name.size <= 2);
        if (!has_cell(cursor, weak ? slice_equal : names_are_alike, name))
            return false;
    }
    return true;
}

static bool is_filler(const struct cursor *cursor) {
    return row_is_filler(csv_row_text(cursor->chunk, cursor->row),
                         cursor->layout->header.delimiter);
}

enum row_kind cursor_kind_by_content(struct cursor *cursor, size_t column,
                                     enum row_kind otherwise) {
    const struct layout *layout = cursor->layout;
    struct slice first = as_name(cursor, column);
    struct name_hint hint = name_hint(first);
    bool like_a_name = layout->name_hints[hint.letter] & hint.length;
    if (!like_a_name && has_digit(first))
        return otherwise;
    if (is_filler(cursor))
        return ROW_SKIPPED;
    if (!layout->header.line || !(like_a_name || first.size))
        return otherwise;
    csv_split(cursor->chunk, cursor->row, cursor->ends, CSV_MAX_COLUMNS);
    if (repeats_header(cursor))
        return ROW_SKIPPED;
    return is_other_header(cursor, like_a_name && first.size) ? ROW_OTHER_HEADER : otherwise;
}
