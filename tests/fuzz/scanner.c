/* The vector scanner must agree with a plain reading, a byte at a time, on any bytes at all. The
 * first byte of an input is the delimiter, and the rest is read with each kind of quoting. */
#include "fuzz.h"

#include "csv/cell.h"
#include "csv/scanner.h"

struct plain_reader {
    struct slice text;
    char delimiter;
    struct quoting quoting;
    size_t at;
    bool text_after_quote;
    enum csv_fault fault;
};

static bool sees(const struct plain_reader *reader, char c) {
    return reader->at < reader->text.size && reader->text.data[reader->at] == c;
}

static bool takes(struct plain_reader *reader, char c) {
    bool seen = sees(reader, c);
    reader->at += seen;
    return seen;
}

/* Passes over a backslash that escapes the next byte. */
static void skip_escape(struct plain_reader *reader) {
    if (reader->quoting.backslash && reader->at + 1 < reader->text.size)
        takes(reader, '\\');
}

static bool at_end_of_cell(const struct plain_reader *reader) {
    return reader->at == reader->text.size || sees(reader, reader->delimiter) ||
           sees(reader, '\r') || sees(reader, '\n');
}

static void skip_spaces(struct plain_reader *reader) {
    while (!at_end_of_cell(reader) && (takes(reader, ' ') || takes(reader, '\t')))
        ;
}

static void read_quoted(struct plain_reader *reader) {
    bool spans_lines = false;
    for (; !takes(reader, '"') || sees(reader, '"'); reader->at++) {
        if (reader->at == reader->text.size) {
            reader->fault = CSV_IN_QUOTES;
            return;
        }
        skip_escape(reader);
        spans_lines |= sees(reader, '\r') || sees(reader, '\n');
    }
    skip_spaces(reader);
    reader->text_after_quote |= !at_end_of_cell(reader);
    if (spans_lines && !at_end_of_cell(reader))
        reader->fault = CSV_BROKEN_QUOTE;
}

/* Writes where each cell ends, and returns how many there are. */
static size_t read_row(struct plain_reader *reader, uint32_t *ends) {
    size_t count = 0;
    reader->text_after_quote = false;
    do {
        skip_spaces(reader);
        if (!reader->quoting.no_quotes && takes(reader, '"'))
            read_quoted(reader);
        for (; !at_end_of_cell(reader); reader->at++)
            skip_escape(reader);
        ends[count++] = (uint32_t)reader->at;
    } while (!reader->fault && takes(reader, reader->delimiter));
    takes(reader, '\r');
    takes(reader, '\n');
    return count;
}

static void decode_cells(struct quoting quoting, const struct csv_chunk *chunk, size_t start,
                         const uint32_t *ends, size_t count) {
    struct cell_decoder decoder = {.quoting = quoting};
    for (size_t i = 0; i < count; start = ends[i++] + 1) {
        struct slice cell = {chunk->bytes.data + start, ends[i] - start}, text;
        rekey_error error;
        REQUIRE(cell_decode(&decoder, cell, &text, &error) && text.size <= cell.size);
        struct cell_walk walk = cell_walk_start(quoting, cell, text);
        REQUIRE(cell_walk_to(&walk, text.data + text.size) == walk.cell_end);
    }
    cell_decoder_free(&decoder);
}

static void compare(struct plain_reader plain) {
    size_t size = plain.text.size + 1;
    struct csv_chunk chunk = {0};
    struct csv_scan scan = {plain.delimiter, plain.quoting, .max_rows = size, .at_end = true};
    rekey_error error;
    buffer_append_slice(&chunk.bytes, plain.text);
    REQUIRE(csv_scan(&chunk, &scan, &error));

    uint32_t *ends = calloc(2 * size, sizeof *ends), *expected = ends + size;
    REQUIRE(ends);
    for (size_t i = 0; i < chunk.row_count; i++) {
        const struct csv_row *row = &csv_chunk_rows(&chunk)[i];
        REQUIRE(row->start == plain.at);
        REQUIRE(row->line == count_line_ends(slice_head(plain.text, plain.at)));
        size_t count = read_row(&plain, expected);
        REQUIRE(!plain.fault && row->text_after_quote == plain.text_after_quote);
        REQUIRE(csv_split(&chunk, row, ends, size) == count);
        REQUIRE(memcmp(ends, expected, count * sizeof *ends) == 0);
        if (!row->text_after_quote)
            decode_cells(plain.quoting, &chunk, row->start, ends, count);
    }
    REQUIRE(scan.fault || plain.at == plain.text.size);
    read_row(&plain, expected);
    REQUIRE(scan.fault == plain.fault);
    free(ends);
    csv_chunk_free(&chunk);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size || !data[0] || !strchr(",;|\t ", data[0]))
        return 0;
    for (int flags = 0; flags < 4; flags++)
        compare((struct plain_reader){
            {(const char *)data + 1, size - 1}, (char)data[0], .quoting = {flags & 1, flags & 2}});
    return 0;
}
