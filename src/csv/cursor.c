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
static struct slice as_name(const struct cursor *cursor, size_t column) {
    struct slice cell = cursor_cell(cursor, column);
    if (slice_starts_with(cell, BYTE_ORDER_MARK))
        cell = slice_from(cell, BYTE_ORDER_MARK.size);
    return slice_trim(cell_content(cell));
}

static bool repeats_header(const struct cursor *cursor) {
    const struct csv_header *header = &cursor->layout->header;
    if (slice_equal(cursor_bytes(cursor), buffer_slice(&header->bytes)))
        return true;
    for (size_t i = 0; i < header->column_count; i++) {
        struct slice cell = as_name(cursor, i), name = header_name(header, i);
        /* In a single column, too little else would tell an ID from a respelt header. */
        if (!slice_equal(cell, name) && !(header->column_count > 1 && names_are_alike(cell, name)))
            return false;
    }
    return true;
}

static bool names_every_wanted_column(const struct cursor *cursor) {
    const struct layout *layout = cursor->layout;
    for (size_t i = 0; i < vector_count(&layout->wanted); i++) {
        struct slice name = header_name(&layout->header, layout->wanted.items[i]);
        size_t column = 0;
        while (column < cursor->cell_count && !slice_equal(as_name(cursor, column), name))
            column++;
        if (column == cursor->cell_count)
            return false;
    }
    return true;
}

/* For a row of the right width. */
static enum row_kind kind_by_content(struct cursor *cursor) {
    const struct layout *layout = cursor->layout;
    struct slice first = as_name(cursor, layout->wanted.items[0]);
    if ((!first.size || first.data[0] == '\x1a') &&
        row_is_blank(csv_row_text(cursor->chunk, cursor->row), layout->header.delimiter))
        return ROW_SKIPPED;

    struct name_hint hint = name_hint(first);
    if (!(layout->name_hints[hint.letter] & hint.length))
        return ROW_DATA;
    csv_split(cursor->chunk, cursor->row, cursor->ends, CSV_MAX_COLUMNS);
    if (repeats_header(cursor))
        return ROW_SKIPPED;
    return names_every_wanted_column(cursor) ? ROW_OTHER_HEADER : ROW_DATA;
}

static enum row_kind kind_of_row(struct cursor *cursor) {
    const struct csv_header *header = &cursor->layout->header;
    uint64_t line = cursor_line(cursor);
    if (line <= header->line || line >= cursor->layout->footer_line)
        return line == header->line ? ROW_HEADER : ROW_SKIPPED;
    if (cursor->row->text_after_quote)
        return ROW_TEXT_AFTER_QUOTE;
    cursor->cell_count =
        csv_split(cursor->chunk, cursor->row, cursor->ends, cursor->columns_needed);
    if (cursor->cell_count == header->column_count)
        return kind_by_content(cursor);
    return row_is_blank(csv_row_text(cursor->chunk, cursor->row), header->delimiter)
               ? ROW_SKIPPED
               : ROW_WRONG_WIDTH;
}

bool cursor_next(struct cursor *cursor) {
    if (cursor->next == cursor->chunk->row_count)
        return false;
    cursor->row = &csv_chunk_rows(cursor->chunk)[cursor->next++];
    cursor->kind = kind_of_row(cursor);
    return true;
}
