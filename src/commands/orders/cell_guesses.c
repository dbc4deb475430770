#include "commands/orders/cell_guesses.h"

#include "csv/cell.h"

enum {
    GUESSES_MAX = 4 * CSV_MAX_COLUMNS /* bounds the memory of a row */
};

static void add_guess(struct cell_guesses *guesses, struct slice cell, size_t index, size_t count,
                      size_t column_count) {
    ptrdiff_t from_left = (ptrdiff_t)index,
              from_right = from_left + (ptrdiff_t)column_count - (ptrdiff_t)count;
    struct slice text = cell_content(cell);
    if (text.size && vector_count(&guesses->all) < GUESSES_MAX)
        vector_push(&guesses->all, {text, from_left < from_right ? from_left : from_right,
                                    from_left < from_right ? from_right : from_left});
}

static bool split_by_quotes(struct cell_guesses *guesses, struct slice row, struct row_shape shape,
                            rekey_error *error) {
    struct csv_chunk *chunk = &guesses->chunk;
    struct csv_scan scan = {shape.delimiter, shape.quoting, .max_rows = 1, .at_end = true};
    buffer_clear(&chunk->bytes);
    buffer_append_slice(&chunk->bytes, row);
    if (!vector_reserve(&guesses->ends, CSV_MAX_COLUMNS))
        return FAIL_MEMORY(error);
    if (!buffer_check(&chunk->bytes, error) || !csv_scan(chunk, &scan, error))
        return false;
    if (!chunk->row_count)
        return true;
    const uint32_t *ends = guesses->ends.items;
    size_t count = csv_split(chunk, csv_chunk_rows(chunk), guesses->ends.items, CSV_MAX_COLUMNS);
    guesses->certain = count == shape.column_count && !csv_chunk_rows(chunk)->text_after_quote;
    for (size_t i = 0; i < size_min(count, CSV_MAX_COLUMNS); i++)
        add_guess(guesses, slice_between(row.data + (i ? ends[i - 1] + 1 : 0), row.data + ends[i]),
                  i, count, shape.column_count);
    return true;
}

/* Gives what comes before the first `a` or `b`, and moves past that. */
static struct slice take_until(struct slice *text, char a, char b) {
    size_t size = 0;
    while (size < text->size && text->data[size] != a && text->data[size] != b)
        size++;
    struct slice part = slice_head(*text, size);
    *text = slice_from(*text, size_min(size + 1, text->size));
    return part;
}

/* A stray quote is no part of an ID. */
static struct slice without_quotes(struct slice cell) {
    cell = slice_trim(cell);
    cell = slice_from(cell, slice_starts_with(cell, SLICE("\"")));
    return take_until(&cell, '"', '"');
}

static void split_plainly(struct cell_guesses *guesses, struct slice line, char delimiter,
                          size_t column_count) {
    size_t count = 1;
    for (size_t i = 0; i < line.size; i++)
        count += line.data[i] == delimiter;
    for (size_t i = 0; line.size; i++)
        add_guess(guesses, without_quotes(take_until(&line, delimiter, delimiter)), i, count,
                  column_count);
}

bool cell_guesses_make(struct cell_guesses *guesses, struct slice row, struct row_shape shape,
                       rekey_error *error) {
    vector_clear(&guesses->all);
    guesses->certain = false;
    if (!split_by_quotes(guesses, row, shape, error))
        return false;
    if (!guesses->certain && (shape.quoting.backslash || memchr(row.data, '"', row.size)))
        while (row.size)
            split_plainly(guesses, take_until(&row, '\r', '\n'), shape.delimiter,
                          shape.column_count);
    return vector_check(&guesses->all, error);
}

void cell_guesses_free(struct cell_guesses *guesses) {
    vector_free(&guesses->all);
    vector_free(&guesses->ends);
    csv_chunk_free(&guesses->chunk);
}
