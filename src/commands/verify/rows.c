#include "commands/verify/rows.h"

#include "base/text.h"
#include "csv/cell.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <xxhash.h>

static const struct {
    const char *label, *key;
} DIFFERENCES[DIFFERENCE_COUNT] = {[WRONG_UUID] = {"wrong UUID", "wrong_uuids"},
                                   [UNKNOWN_ID] = {"unknown ID", "unknown_ids"},
                                   [CHANGED_CELL] = {"changed", "changed_cells"},
                                   [MISSING_ROW] = {"missing row", "missing_rows"},
                                   [EXTRA_ROW] = {"extra row", "extra_rows"}};

bool comparison_add(struct comparison *comparison, rekey_error *error, enum difference difference,
                    const struct reader *file, uint64_t line, const char *format, ...) {
    char detail[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    comparison->counts[difference]++;
    return stop_check(comparison->findings->run->runtime->stop, error) &&
           findings_add(comparison->findings, error, "%s:%" PRIu64 ": %s: %s", reader_name(file),
                        line, DIFFERENCES[difference].label, detail);
}

bool comparison_missing(struct comparison *comparison, struct text_row expected,
                        rekey_error *error) {
    return comparison_add(comparison, error, MISSING_ROW, comparison->source, expected.line,
                          "%s does not have it in its place", reader_name(comparison->translated));
}

bool comparison_extra(struct comparison *comparison, struct text_row actual, rekey_error *error) {
    return comparison_add(comparison, error, EXTRA_ROW, comparison->translated, actual.line,
                          "nothing in %s belongs here", reader_name(comparison->source));
}

/* ---- Cells ---- */

static bool split(const struct comparison *comparison, struct slice bytes, struct split_row *row,
                  rekey_error *error) {
    struct csv_scan scan = {.delimiter = comparison->plan->layout->header.delimiter,
                            .quoting = comparison->plan->layout->quoting,
                            .max_rows = 1,
                            .at_end = true};
    buffer_clear(&row->chunk.bytes);
    buffer_append_slice(&row->chunk.bytes, bytes);
    if (!vector_reserve(&row->ends, CSV_MAX_COLUMNS))
        return FAIL_MEMORY(error);
    if (!buffer_check(&row->chunk.bytes, error) || !csv_scan(&row->chunk, &scan, error))
        return false;
    row->cell_count =
        csv_split(&row->chunk, csv_chunk_rows(&row->chunk), row->ends.items, CSV_MAX_COLUMNS);
    return true;
}

static struct slice cell_of(const struct split_row *row, size_t column) {
    return csv_cell(&row->chunk, csv_chunk_rows(&row->chunk), row->ends.items, column);
}

static struct slice line_end_of(const struct split_row *row) {
    return slice_from(buffer_slice(&row->chunk.bytes), csv_chunk_rows(&row->chunk)->end);
}

static bool holds_ids(const struct comparison *comparison, size_t column) {
    return column < comparison->plan->layout->header.column_count &&
           comparison->plan->roles[column] == COLUMN_ID;
}

bool comparison_likeness(struct comparison *comparison, struct slice row, struct likeness *likeness,
                         rekey_error *error) {
    struct split_row *cells = &comparison->actual;
    if (!split(comparison, row, cells, error))
        return false;
    *likeness = (struct likeness){.ids = 1, .other_cells = 2};
    for (size_t column = 0; column < cells->cell_count; column++) {
        struct slice content = cell_content(cell_of(cells, column));
        uint64_t *hash = holds_ids(comparison, column) ? &likeness->ids : &likeness->other_cells;
        *hash = XXH3_64bits_withSeed(content.data, content.size, *hash);
    }
    return true;
}

/* ---- The two rows that were split last ---- */

/* They agree in all their IDs, or in half of the other cells. */
static bool are_related(const struct comparison *comparison) {
    const struct split_row *expected = &comparison->expected, *actual = &comparison->actual;
    size_t ids_differing = 0, others = 0, others_differing = 0;
    for (size_t column = 0; column < expected->cell_count; column++) {
        bool differs =
            column >= actual->cell_count || !slice_equal(cell_content(cell_of(expected, column)),
                                                         cell_content(cell_of(actual, column)));
        others += !holds_ids(comparison, column);
        *(holds_ids(comparison, column) ? &ids_differing : &others_differing) += differs;
    }
    return !ids_differing || 2 * others_differing <= others;
}

static bool compare_cell(struct comparison *comparison, size_t column, uint64_t source_line,
                         uint64_t line, rekey_error *error) {
    struct slice expected = cell_of(&comparison->expected, column);
    struct slice actual = cell_of(&comparison->actual, column);
    if (slice_equal(expected, actual))
        return true;
    struct uuid uuid;
    bool mapped = holds_ids(comparison, column) && uuid_from_text(cell_content(expected), &uuid);
    if (mapped && uuid_equal(&uuid, &comparison->unknown))
        return true; /* it is listed as an unknown ID */

    /* Quotes and padding are shown only where they are the difference. */
    bool same_content = slice_equal(cell_content(expected), cell_content(actual));
    return comparison_add(
        comparison, error, mapped && !same_content ? WRONG_UUID : CHANGED_CELL,
        comparison->translated, line, "column %s has %s, but %s:%" PRIu64 " gives %s",
        shown(header_name(&comparison->plan->layout->header, column)).text,
        quoted(same_content ? actual : cell_content(actual)).text, reader_name(comparison->source),
        source_line, quoted(same_content ? expected : cell_content(expected)).text);
}

static const char *line_end_name(struct slice end) {
    return !end.size ? "no line end" : end.size > 1 ? "CRLF" : *end.data == '\r' ? "CR" : "LF";
}

static bool compare_cells(struct comparison *comparison, uint64_t source_line, uint64_t line,
                          rekey_error *error) {
    const struct split_row *expected = &comparison->expected, *actual = &comparison->actual;
    const char *source = reader_name(comparison->source);
    if (expected->cell_count != actual->cell_count)
        return comparison_add(comparison, error, CHANGED_CELL, comparison->translated, line,
                              "the row has %zu field%s, but %s:%" PRIu64 " has %zu",
                              actual->cell_count, plural(actual->cell_count), source, source_line,
                              expected->cell_count);
    for (size_t column = 0; column < expected->cell_count; column++)
        if (!compare_cell(comparison, column, source_line, line, error))
            return false;
    return slice_equal(line_end_of(expected), line_end_of(actual)) ||
           comparison_add(comparison, error, CHANGED_CELL, comparison->translated, line,
                          "the row ends with %s, but %s:%" PRIu64 " with %s",
                          line_end_name(line_end_of(actual)), source, source_line,
                          line_end_name(line_end_of(expected)));
}

bool comparison_pair(struct comparison *comparison, struct text_row expected,
                     struct text_row actual, rekey_error *error) {
    if (!split(comparison, expected.bytes, &comparison->expected, error) ||
        !split(comparison, actual.bytes, &comparison->actual, error))
        return false;
    if (are_related(comparison))
        return compare_cells(comparison, expected.line, actual.line, error);
    return comparison_missing(comparison, expected, error) &&
           comparison_extra(comparison, actual, error);
}

bool comparison_report(const struct comparison *comparison, rekey_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < DIFFERENCE_COUNT; i++)
        ok = run_count(comparison->findings->run, "differences", DIFFERENCES[i].key,
                       comparison->counts[i], error);
    return ok;
}

static void split_row_free(struct split_row *row) {
    csv_chunk_free(&row->chunk);
    vector_free(&row->ends);
}

void comparison_free(struct comparison *comparison) {
    split_row_free(&comparison->expected);
    split_row_free(&comparison->actual);
}
