/* Steps through the rows of a chunk, and says what each is. */
#pragma once

#include "csv/cell.h"
#include "csv/layout.h"
#include "csv/scanner.h"

enum row_kind {
    ROW_DATA,
    ROW_HEADER,
    ROW_SKIPPED, /* a title, a blank row, a ruler, a repeat of the header, or the footer */
    /* The rest are bad rows. */
    ROW_WRONG_WIDTH,
    ROW_TEXT_AFTER_QUOTE,
    ROW_OTHER_HEADER
};

struct cursor {
    const struct layout *layout;
    const struct csv_chunk *chunk;
    size_t next;
    size_t columns_needed;

    /* The current row. */
    const struct csv_row *row;
    enum row_kind kind;
    size_t cell_count;
    uint32_t ends[CSV_MAX_COLUMNS];
};

/* Only cells in the first `columns_needed` columns, and in the wanted ones, may be asked for. */
void cursor_start(struct cursor *cursor, const struct layout *layout, const struct csv_chunk *chunk,
                  size_t columns_needed);

/* Of a ROW_DATA, as it stands in the file; see cell.h. */
static inline struct slice cursor_cell(const struct cursor *cursor, size_t column) {
    return csv_cell(cursor->chunk, cursor->row, cursor->ends, column);
}

/* In the column that the `index`th wanted name matched. */
static inline struct slice cursor_wanted_cell(const struct cursor *cursor, size_t index) {
    return cursor_cell(cursor, cursor->layout->wanted.items[index]);
}

/* With its line end. */
static inline struct slice cursor_bytes(const struct cursor *cursor) {
    return csv_row_bytes(cursor->chunk, cursor->row);
}

static inline uint64_t cursor_line(const struct cursor *cursor) {
    return csv_row_line(cursor->chunk, cursor->row);
}

static inline bool cursor_is_on_last_row(const struct cursor *cursor) {
    return cursor->chunk->last && cursor->next == cursor->chunk->row_count;
}

/* The slow half of cursor_next(): `otherwise`, unless the row is no data at all. Its first ID, in
 * `column`, rules that out for nearly all. */
enum row_kind cursor_kind_by_content(struct cursor *cursor, size_t column, enum row_kind otherwise);

static inline enum row_kind cursor_kind_of_row(struct cursor *cursor) {
    const struct layout *layout = cursor->layout;
    const struct csv_header *header = &layout->header;
    uint64_t line = cursor_line(cursor);
    if (line <= header->line || line >= layout->footer_line)
        return line == header->line ? ROW_HEADER : ROW_SKIPPED;
    if (cursor->row->text_after_quote)
        return ROW_TEXT_AFTER_QUOTE;
    cursor->cell_count =
        csv_split_inline(cursor->chunk, cursor->row, cursor->ends, cursor->columns_needed);
    bool fits =
        cursor->cell_count == header->column_count &&
        (!layout->trailing_delimiter ||
         row_ends_in_delimiter(csv_row_text(cursor->chunk, cursor->row), header->delimiter));
    enum row_kind kind = fits ? ROW_DATA : ROW_WRONG_WIDTH;
    size_t column = size_min(layout->wanted.items[0], cursor->cell_count - 1);
    struct slice first = cursor_cell(cursor, column);
    return first.size && is_digit(*first.data) && !layout->name_hints[name_hint(first).letter]
               ? kind
               : cursor_kind_by_content(cursor, column, kind);
}

/* False after the last row. */
static inline bool cursor_next(struct cursor *cursor) {
    if (cursor->next == cursor->chunk->row_count)
        return false;
    cursor->row = &csv_chunk_rows(cursor->chunk)[cursor->next++];
    cursor->kind = cursor_kind_of_row(cursor);
    return true;
}

static inline bool row_is_bad(enum row_kind kind) {
    return kind >= ROW_WRONG_WIDTH;
}
