/* The vector scanner, held to libcsv, and where libcsv lacks the quoting, to the cells that were
 * written. */
#include "random_csv.h"

#include "base/byte_mask.h"
#include "csv/cell.h"
#include "csv/scanner.h"

/* Both readings are written out as cells that end in \1 and rows that end in \2. */
static void note_cell(void *text, size_t size, void *reading) {
    buffer_append(reading, text, size);
    buffer_append(reading, "\1", 1);
}

static void note_row(int end, void *reading) {
    (void)end;
    buffer_append(reading, "\2", 1);
}

/* Returns whether libcsv found the text sound. Only when lenient does it take a quote within an
 * unquoted field for text. */
static bool read_with_libcsv(struct slice csv, char delimiter, bool strict,
                             struct buffer *reading) {
    struct csv_parser parser;
    assert_int_equal(csv_init(&parser, strict ? CSV_STRICT | CSV_STRICT_FINI : 0), 0);
    csv_set_delim(&parser, (unsigned char)delimiter);
    bool sound = csv_parse(&parser, csv.data, csv.size, note_cell, note_row, reading) == csv.size &&
                 csv_fini(&parser, note_cell, note_row, reading) == 0;
    csv_free(&parser);
    return sound;
}

/* libcsv trims unquoted cells, and passes over rows of nothing but spaces. */
static void note_scanned_row(const struct csv_chunk *chunk, const struct csv_row *row,
                             struct quoting quoting, struct buffer *reading) {
    uint32_t ends[512] = {0};
    size_t count = csv_split(chunk, row, ends, COUNT_OF(ends));
    assert_in_range(count, 1, COUNT_OF(ends));
    if (count == 1 && !slice_trim(csv_row_text(chunk, row)).size)
        return;
    struct cell_decoder decoder = {.quoting = quoting};
    for (size_t i = 0, start = row->start; i < count; start = ends[i++] + 1) {
        struct slice cell = slice_trim((struct slice){chunk->bytes.data + start, ends[i] - start});
        assert_ok(cell_decode(&decoder, cell, &cell, &error));
        note_cell((void *)cell.data, cell.size, reading);
    }
    note_row(0, reading);
    cell_decoder_free(&decoder);
}

/* Scans in pieces of random size, as a reader would. Returns whether the text was sound. */
static bool read_with_scanner(uint64_t *seed, struct slice csv, char delimiter,
                              struct quoting quoting, struct buffer *reading) {
    struct csv_chunk chunk = {0};
    bool sound = true;
    for (size_t more = 0; sound && csv.size;) {
        more += 1 + random_below(seed, 200);
        buffer_clear(&chunk.bytes);
        buffer_append_slice(&chunk.bytes, slice_head(csv, more));
        struct csv_scan scan = {.delimiter = delimiter,
                                .quoting = quoting,
                                .max_rows = 1 + random_below(seed, 8),
                                .at_end = more >= csv.size};
        assert_ok(csv_scan(&chunk, &scan, &error));
        const struct csv_row *rows = csv_chunk_rows(&chunk);
        for (size_t i = 0; i < chunk.row_count; i++) {
            assert_int_equal(rows[i].line, count_line_ends(slice_head(csv, rows[i].start)));
            sound = sound && !rows[i].text_after_quote;
            note_scanned_row(&chunk, &rows[i], quoting, reading);
        }
        if (scan.fault == CSV_BROKEN_QUOTE || (scan.fault && scan.at_end))
            sound = false;
        csv = slice_from(csv, rows[chunk.row_count].start);
        more = chunk.row_count ? 0 : more;
    }
    csv_chunk_free(&chunk);
    return sound;
}

static void sound_files_read_as_libcsv_reads_them(void **state) {
    (void)state;
    for (uint64_t round = 0; round < 1500; round++) {
        uint64_t seed = round;
        char delimiter = ",;\t|"[round % 4];
        struct buffer csv = {0}, ours = {0}, theirs = {0};
        for (size_t rows = random_below(&seed, 20); rows--;) {
            for (size_t cells = 1 + random_below(&seed, 6); cells--;) {
                append_random_cell(&seed, delimiter, &csv);
                buffer_append(&csv, &delimiter, cells > 0);
            }
            buffer_printf(&csv, "%s", rows || round % 3 ? random_line_end(&seed) : "");
        }
        assert_true(
            read_with_scanner(&seed, buffer_slice(&csv), delimiter, (struct quoting){0}, &ours));
        assert_true(read_with_libcsv(buffer_slice(&csv), delimiter, false, &theirs));
        assert_string_equal(buffer_string(&ours), buffer_string(&theirs));
        buffer_free(&csv), buffer_free(&ours), buffer_free(&theirs);
    }
}

static void any_bytes_that_strict_libcsv_accepts_read_alike(void **state) {
    (void)state;
    size_t accepted = 0;
    for (uint64_t round = 0; round < 40000; round++) {
        uint64_t seed = round;
        struct buffer csv = {0}, ours = {0}, theirs = {0};
        /* The run of zeros moves the rest across the edge of a block. */
        buffer_printf(&csv, "%0*d,", 48 + (int)random_below(&seed, 16), 0);
        for (size_t size = random_below(&seed, 14); size--;)
            buffer_append(&csv, &"\"\"\",,a\n\r"[random_below(&seed, 8)], 1);
        bool sound = read_with_scanner(&seed, buffer_slice(&csv), ',', (struct quoting){0}, &ours);
        if (read_with_libcsv(buffer_slice(&csv), ',', true, &theirs)) {
            accepted++;
            assert_true(sound);
            assert_string_equal(buffer_string(&ours), buffer_string(&theirs));
        }
        buffer_free(&csv), buffer_free(&ours), buffer_free(&theirs);
    }
    assert_true(accepted > 5000);
}

/* Gives the cell as it is written, and as it must be read. */
static void write_cell(uint64_t *seed, struct quoting quoting, struct buffer *csv,
                       struct buffer *cells) {
    struct slice alphabet = quoting.backslash ? SLICE("\\\\\\\",\r\nab") : SLICE("\\\"\"ab");
    bool in_quotes = !quoting.no_quotes && random_below(seed, 2);
    buffer_append(csv, "\"", in_quotes);
    for (size_t size = 1 + random_below(seed, random_below(seed, 8) ? 6 : 150); size--;) {
        char c = alphabet.data[random_below(seed, alphabet.size)];
        bool must_escape = c == '\\' || (c == '"' ? !quoting.no_quotes : c != 'a' && !in_quotes);
        if (c == '"' && in_quotes && random_below(seed, 2))
            buffer_append(csv, "\"", 1);
        else if (quoting.backslash && (must_escape || random_below(seed, 2)))
            buffer_append(csv, "\\", 1);
        buffer_append(csv, &c, 1);
        buffer_append(cells, &c, 1);
    }
    buffer_append(csv, "\"", in_quotes);
    buffer_append(cells, "\1", 1);
}

static void escaped_and_unquoted_cells_read_as_they_were_written(void **state) {
    (void)state;
    const struct quoting quotings[] = {{.backslash = true}, {.no_quotes = true}, {true, true}};
    for (uint64_t round = 0; round < 3000; round++) {
        uint64_t seed = round;
        struct buffer csv = {0}, written = {0}, read = {0};
        for (size_t rows = random_below(&seed, 20); rows--; note_row(0, &written)) {
            for (size_t cells = 1 + random_below(&seed, 6); cells--;) {
                write_cell(&seed, quotings[round % 3], &csv, &written);
                buffer_append(&csv, ",", cells > 0);
            }
            buffer_printf(&csv, "%s", rows || round % 2 ? random_line_end(&seed) : "");
        }
        assert_true(read_with_scanner(&seed, buffer_slice(&csv), ',', quotings[round % 3], &read));
        assert_string_equal(buffer_string(&read), buffer_string(&written));
        buffer_free(&csv), buffer_free(&written), buffer_free(&read);
    }
}

static void faults_are_told_apart_and_placed(void **state) {
    (void)state;
    const struct {
        const char *csv;
        size_t rows;
        enum csv_fault fault;
        size_t offset;
    } cases[] = {
        {"a\nb,\"c\"d,e\nf\n", 3, CSV_SOUND, 0},
        {"a\nb,\"c\nd,\"e\"\n", 1, CSV_BROKEN_QUOTE, 4},
        {"a\nb, \"c\nd\n", 1, CSV_IN_QUOTES, 4},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct csv_chunk chunk = {0};
        struct csv_scan scan = {.delimiter = ',', .max_rows = 9, .at_end = true};
        buffer_append_slice(&chunk.bytes, slice_of(cases[i].csv));
        assert_ok(csv_scan(&chunk, &scan, &error));
        assert_int_equal(chunk.row_count, cases[i].rows);
        assert_int_equal(scan.fault, cases[i].fault);
        assert_int_equal(scan.fault_offset, cases[i].offset);
        for (size_t row = 0; row < chunk.row_count; row++)
            assert_int_equal(csv_chunk_rows(&chunk)[row].text_after_quote, row == 1);
        csv_chunk_free(&chunk);
    }
}

static void masks_are_the_same_on_any_processor(void **state) {
    (void)state;
    char bytes[2 * MASK_BYTES];
    for (uint64_t seed = 0, round = 0; round < 1000; round++) {
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (char)(random_below(&seed, 4) * 85);
        const char *start = bytes + round % MASK_BYTES, wanted = bytes[0];
        uint64_t expected = 0;
        for (size_t i = 0; i < MASK_BYTES; i++)
            expected |= (uint64_t)(start[i] == wanted) << i;
        assert_int_equal(byte_mask(start, wanted), expected);
        assert_int_equal(byte_mask_portable(start, wanted), expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sound_files_read_as_libcsv_reads_them),
        cmocka_unit_test(any_bytes_that_strict_libcsv_accepts_read_alike),
        cmocka_unit_test(escaped_and_unquoted_cells_read_as_they_were_written),
        cmocka_unit_test(faults_are_told_apart_and_placed),
        cmocka_unit_test(masks_are_the_same_on_any_processor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
