#include "csv/triage.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

void triage_clear(struct triage *triage) {
    triage->counts = (struct row_counts){0};
    triage->reasons_used = 0;
    vector_clear(&triage->bad_rows);
    buffer_clear(&triage->reasons);
}

void triage_reject(struct triage *triage, const struct csv_chunk *chunk, const struct csv_row *row,
                   const char *cause) {
    vector_push(&triage->bad_rows, {csv_row_line(chunk, row), csv_row_bytes(chunk, row), cause,
                                    triage->reasons_used, triage->reasons.size});
    triage->reasons_used = triage->reasons.size;
    triage->counts.rejected++;
}

static int by_line(const void *a, const void *b) {
    return ((const struct bad_row *)a)->line < ((const struct bad_row *)b)->line ? -1 : 1;
}

void triage_sort(struct triage *triage) {
    if (vector_count(&triage->bad_rows))
        qsort(triage->bad_rows.items, vector_count(&triage->bad_rows), sizeof(struct bad_row),
              by_line);
}

static const char *delimiter_name(char delimiter) {
    switch (delimiter) {
    case ',':
        return "commas";
    case ';':
        return "semicolons";
    case '\t':
        return "tabs";
    default:
        return "the delimiter";
    }
}

/* Appends what is wrong and what to try, and gives the cause. */
static const char *explain(const struct cursor *cursor, struct buffer *reason) {
    const struct csv_header *header = &cursor->layout->header;
    if (cursor->kind == ROW_TEXT_AFTER_QUOTE) {
        buffer_printf(reason, "text follows a closing quote (within quotes, write a quote twice; "
                              "if quotes are only text here, add --no-quotes)");
        return "text after a closing quote";
    }
    if (cursor->cell_count == header->column_count) {
        buffer_printf(reason,
                      "the first rows end in a separator, but this one has a value after it (quote "
                      "values that contain %s)",
                      delimiter_name(header->delimiter));
        return "wrong number of fields";
    }
    buffer_printf(reason, "expected %zu field%s, found %zu ", header->column_count,
                  plural(header->column_count), cursor->cell_count);
    if (cursor->cell_count > header->column_count)
        buffer_printf(reason, "(quote values that contain %s)", delimiter_name(header->delimiter));
    else
        buffer_printf(reason,
                      "(quote values that contain line ends; for a footer, add --skip-footer N)");
    return "wrong number of fields";
}

bool triage_take_other(struct triage *triage, const struct cursor *cursor, rekey_error *error) {
    if (cursor->kind == ROW_OTHER_HEADER)
        return FAIL(error,
                    "%s:%" PRIu64
                    ": this is a second header, with other columns (split the file here)",
                    cursor->layout->name, cursor_line(cursor));
    triage->counts.skipped += cursor->kind == ROW_SKIPPED;
    if (!row_is_bad(cursor->kind))
        return true;
    const char *cause = explain(cursor, &triage->reasons);
    /* An escaped line end leaves its backslash in the row before. */
    struct slice row = cursor_bytes(cursor);
    size_t before = size_min(cursor->row->start, strlen("\\\r\n"));
    buffer_printf(&triage->reasons, "%s",
                  backslash_hint(cursor->layout->quoting,
                                 (struct slice){row.data - before, row.size + before}));
    triage_reject(triage, cursor->chunk, cursor->row, cause);
    return true;
}

bool triage_check(const struct triage *triage, rekey_error *error) {
    return vector_check(&triage->bad_rows, error) && buffer_check(&triage->reasons, error);
}

void triage_free(struct triage *triage) {
    vector_free(&triage->bad_rows);
    buffer_free(&triage->reasons);
}
