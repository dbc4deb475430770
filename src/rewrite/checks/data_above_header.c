/* Rows above the header are left out as titles. In a sorted or joined export they are data. */
#include "rewrite/checks/checks.h"

/* Spreadsheets pad a title, or a label and its value, with empty cells. */
static bool is_padded_title(const struct csv_chunk *chunk, const struct csv_row *row) {
    uint32_t ends[CSV_MAX_COLUMNS] = {0};
    size_t count = csv_split(chunk, row, ends, CSV_MAX_COLUMNS), filled = 0;
    bool has_label = false;
    for (size_t i = 0; i < count; i++) {
        struct slice cell = cell_content(csv_cell(chunk, row, ends, i));
        if (cell.size && !filled++)
            has_label = !has_digit(cell);
    }
    return filled < count && filled <= 1U + has_label;
}

static bool inspect(struct inquiry *inquiry, const struct exhibit *exhibit, rekey_error *error) {
    const struct csv_chunk *chunk = exhibit->chunk;
    uint64_t header_line = inquiry->subject->layout->header.line;
    for (const struct csv_row *row = csv_chunk_rows(chunk), *end = row + chunk->row_count;
         row < end && csv_row_line(chunk, row) < header_line; row++)
        if (row_is_like_data(inquiry->subject, chunk, row) && !is_padded_title(chunk, row))
            return inquiry_raise(inquiry, error, csv_row_line(chunk, row),
                                 "this row has IDs, but would be left out as a title, since the "
                                 "header is on line %s; move the header to the top (was the file "
                                 "sorted, or joined to another?)",
                                 grouped(header_line).text);
    return true;
}

const struct check DATA_ABOVE_HEADER_CHECK = {
    .name = "data-above-header",
    .help = "a row above the header, which is left out, looks like data",
    .inspect = inspect,
};
