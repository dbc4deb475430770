/* In a file that does not quote, a cell that starts with a quote takes in every row up to the next
 * that ends a cell with one. Those rows would be published with their legacy IDs. */
#include "rewrite/checks/checks.h"

enum {
    LINES_MAX = 1000 /* are evidence enough */
};

/* "14, High Street" is part of an address, unless the header has such spaces too. */
static bool is_prose(const struct csv_header *header, struct slice line) {
    const char spaced[] = {header->delimiter, ' '};
    if (header->delimiter != ',' ||
        memmem(buffer_slice(&header->bytes).data, header->bytes.size, spaced, 2))
        return false;
    for (size_t i = 0; i < line.size; i++)
        if (line.data[i] == ',' && !slice_starts_with(slice_from(line, i + 1), SLICE(" ")))
            return false;
    return header->line && header->column_count > 1;
}

/* Counts the rows that the bytes would be without quoting; 0 unless all look like data. */
static bool count_rows(const struct subject *subject, struct slice bytes, struct csv_chunk *lines,
                       size_t *count, rekey_error *error) {
    const struct csv_header *header = &subject->layout->header;
    struct csv_scan scan = {header->delimiter,
                            {true, subject->layout->quoting.backslash},
                            .max_rows = LINES_MAX,
                            .at_end = true};
    buffer_clear(&lines->bytes);
    buffer_append_slice(&lines->bytes, bytes);
    if (!buffer_check(&lines->bytes, error) || !csv_scan(lines, &scan, error))
        return false;
    *count = 0;
    /* The last is the likeliest to tell. */
    for (size_t i = lines->row_count; i--;) {
        const struct csv_row *line = csv_chunk_rows(lines) + i;
        struct slice text = csv_row_text(lines, line);
        if (row_is_filler(text, header->delimiter))
            continue;
        if (!row_is_like_data(subject, lines, line) || is_prose(header, text)) {
            *count = 0;
            break;
        }
        ++*count;
    }
    return true;
}

static bool inspect(struct inquiry *inquiry, const struct exhibit *exhibit, rekey_error *error) {
    const struct csv_chunk *chunk = exhibit->chunk;
    const struct csv_row *row = csv_chunk_rows(chunk), *end = row + chunk->row_count;
    struct csv_chunk lines = {0};
    size_t count = 0;
    bool ok = true;
    for (; ok && count < 2 && row < end; row++)
        if (row[1].line - row->line > 1)
            ok = count_rows(inquiry->subject, csv_row_bytes(chunk, row), &lines, &count, error);
    csv_chunk_free(&lines);
    return ok && (count < 2 ||
                  inquiry_raise(inquiry, error, csv_row_line(exhibit->chunk, row - 1),
                                "a quote here makes one row of %zu lines that each look like a "
                                "whole row, and their IDs would not be read; if quotes are only "
                                "text in this file, add --no-quotes",
                                count));
}

const struct check SWALLOWED_ROWS_CHECK = {
    .name = "swallowed-rows",
    .help = "each line of a quoted cell looks like a row of its own",
    .inspect = inspect,
};
