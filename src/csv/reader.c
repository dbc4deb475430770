#include "csv/reader.h"

#include "csv/header_search.h"

#include <inttypes.h>
#include <stdlib.h>

struct reader {
    struct reader_options options;
    struct chunker chunker;
    struct layout layout;
};

bool reader_open(struct location location, const struct reader_options *options,
                 const struct runtime *runtime, struct reader **opened, rekey_error *error) {
    if (options->backslash && options->delimiter == '\\')
        return FAIL_AS(error, REKEY_USAGE, "with --backslash, a backslash cannot be the delimiter");
    struct reader *reader = malloc(sizeof *reader);
    if (!reader)
        return FAIL_MEMORY(error);
    const char *name = location_label(location);
    *reader = (struct reader){
        *options, .chunker.name = name,
        .layout = {name, .header.delimiter = options->delimiter, .footer_line = UINT64_MAX}};
    reader->chunker.quoting = reader->layout.quoting =
        (struct quoting){options->no_quotes, options->backslash};
    if (!source_open(&reader->chunker.source, location, options->encoding, runtime, error)) {
        reader_close(reader);
        return false;
    }
    *opened = reader;
    return true;
}

const struct layout *reader_layout(const struct reader *reader) {
    return &reader->layout;
}

struct input *reader_input(struct reader *reader) {
    return &reader->chunker.source.input;
}

void reader_rewind(struct reader *reader, bool last) {
    chunker_rewind(&reader->chunker, reader->layout.header.delimiter, last);
}

bool reader_next(struct reader *reader, struct chunk_size size, struct csv_chunk *chunk,
                 rekey_error *error) {
    return chunker_next(&reader->chunker, size, chunk, error);
}

bool reader_met_malformed_text(const struct reader *reader) {
    return reader->chunker.malformed;
}

bool reader_is_shorter_than(struct reader *reader, size_t size) {
    struct source *source = &reader->chunker.source;
    struct file_facts facts = source->input.facts;
    if (!source->codec || facts.size >= size)
        return facts.type == FILE_REGULAR && facts.size < size;
    /* An archive's own note of its size cannot be trusted. A fault will come up again. */
    struct buffer text = {0};
    rekey_error fault;
    size_t before;
    do
        before = text.size;
    while (source_read(source, &text, size, &fault) && text.size > before && text.size < size);
    bool shorter = text.size < size;
    buffer_free(&text);
    return shorter;
}

bool reader_blame(const struct reader *reader, rekey_error *error) {
    error_blame(error, "%s: ", reader_name(reader));
    return false;
}

bool reader_column(const struct reader *reader, const char *name, size_t *column,
                   rekey_error *error) {
    return header_column(&reader->layout.header, name, column, error) ||
           reader_blame(reader, error);
}

bool reader_check_unchanged(struct reader *reader, rekey_error *error) {
    return input_check_unchanged(reader_input(reader), error) || reader_blame(reader, error);
}

/* Takes a pass of its own. Holding rows back would need no second pass, but any amount of memory.
 */
static bool find_footer(struct reader *reader, size_t row_count, rekey_error *error) {
    uint64_t *last_lines = malloc(row_count * sizeof *last_lines);
    if (!last_lines)
        return FAIL_MEMORY(error);
    struct csv_chunk chunk = {0};
    uint64_t seen = 0;
    bool ok = true;
    reader_rewind(reader, false);
    while (!chunk.last && (ok = reader_next(reader, SEQUENTIAL_CHUNK, &chunk, error))) {
        const struct csv_row *row = csv_chunk_rows(&chunk), *end = row + chunk.row_count;
        for (; row < end; row++)
            if (csv_row_line(&chunk, row) > reader->layout.header.line &&
                !row_is_blank(csv_row_text(&chunk, row), reader->layout.header.delimiter))
                last_lines[seen++ % row_count] = csv_row_line(&chunk, row);
    }
    if (seen)
        reader->layout.footer_line = last_lines[seen < row_count ? 0 : seen % row_count];
    csv_chunk_free(&chunk);
    free(last_lines);
    return ok;
}

/* What all the first rows have in common. */
struct widths {
    size_t rows;
    bool one_more, one_fewer;
};

static void measure_row(const struct layout *layout, const struct csv_chunk *chunk,
                        const struct csv_row *row, struct widths *widths) {
    const struct csv_header *header = &layout->header;
    struct slice text = csv_row_text(chunk, row);
    uint64_t line = csv_row_line(chunk, row);
    if (line <= header->line || line >= layout->footer_line ||
        row_is_filler(text, header->delimiter) ||
        names_are_alike(text, buffer_slice(&header->bytes)))
        return;
    size_t count = csv_cell_count(chunk, row);
    widths->rows++;
    widths->one_more &=
        count == header->column_count + 1 && row_ends_in_delimiter(text, header->delimiter);
    widths->one_fewer &= count == header->column_count - 1;
}

/* Where all the first rows differ from the header in the same way, it is the odd one out. */
static bool compare_widths(struct reader *reader, rekey_error *error) {
    const size_t enough = 100;
    struct layout *layout = &reader->layout;
    struct csv_header *header = &layout->header;
    struct widths widths = {.one_more = true, .one_fewer = true};
    struct csv_chunk chunk = {0};
    bool ok = true;
    reader_rewind(reader, false);
    while (ok && !chunk.last && widths.rows < enough && (widths.one_more || widths.one_fewer)) {
        ok = reader_next(reader, (struct chunk_size){4 * KIB, enough - widths.rows}, &chunk, error);
        for (size_t i = 0; ok && i < chunk.row_count; i++)
            measure_row(layout, &chunk, csv_chunk_rows(&chunk) + i, &widths);
    }
    csv_chunk_free(&chunk);
    if (!ok && !reader->chunker.malformed) /* which will come up again, in its turn */
        return false;
    if (widths.one_fewer && widths.rows > 1)
        return FAIL(error,
                    "%s:%" PRIu64 ": the header has %zu fields, but each of the first %zu rows has "
                    "%zu; mend the header (%s)",
                    layout->name, header->line, header->column_count, widths.rows,
                    header->column_count - 1,
                    header_name(header, header->column_count - 1).size
                        ? "remove the name that has no column, or quote one that holds a separator"
                        : "remove the separator at its end");
    layout->trailing_delimiter = widths.one_more && widths.rows;
    header->column_count += layout->trailing_delimiter;
    return !layout->trailing_delimiter || header_end_name(header, error);
}

bool reader_survey(struct reader *reader, struct words wanted, rekey_error *error) {
    const struct reader_options *options = &reader->options;
    struct csv_header *header = &reader->layout.header;
    if (header->column_count)
        return true; /* a pipe that is read a second time */
    if (!(options->no_header
              ? header_number_columns(&reader->chunker, options->delimiter, header, error)
              : header_find(&reader->chunker, options->delimiter, wanted, header, error)))
        return false;
    for (size_t i = 0; i < wanted.count; i++) {
        size_t column;
        if (!reader_column(reader, wanted.items[i], &column, error))
            return false;
        vector_push(&reader->layout.wanted, column);
    }
    for (size_t i = 0; header->line && i < header->column_count; i++) {
        struct name_hint hint = name_hint(header_name(header, i));
        reader->layout.name_hints[hint.letter] |= hint.length;
    }
    return vector_check(&reader->layout.wanted, error) &&
           (!options->skip_footer || find_footer(reader, options->skip_footer, error)) &&
           (options->no_header || compare_widths(reader, error));
}

void reader_close(struct reader *reader) {
    if (!reader)
        return;
    source_close(&reader->chunker.source);
    buffer_free(&reader->chunker.carry);
    header_free(&reader->layout.header);
    vector_free(&reader->layout.wanted);
    free(reader);
}
