/* Sorts the rows of one chunk into data, skipped and bad. The bad ones wait here, with their
 * reasons, for the chunk's turn. */
#pragma once

#include "csv/cursor.h"

struct row_counts {
    uint64_t read, written, rejected, skipped;
};

/* Leaves `written` out, since that counts only once the file is done. */
static inline void row_counts_add_input(struct row_counts *total, struct row_counts part) {
    total->read += part.read;
    total->rejected += part.rejected;
    total->skipped += part.skipped;
}

static inline uint64_t row_counts_good(struct row_counts counts) {
    return counts.read - counts.rejected - counts.skipped;
}

struct bad_row {
    uint64_t line;
    struct slice bytes;
    const char *cause; /* a literal of a few words, by which the report counts */
    size_t reason_start, reason_end;
};

/* Start from zeros. */
struct triage {
    struct row_counts counts;
    VECTOR(struct bad_row) bad_rows; /* by line */
    struct buffer reasons; /* explain here before rejecting, with cells only through quoted() */
    size_t reasons_used;
};

/* For another chunk. */
void triage_clear(struct triage *triage);

/* The slow half of triage_take(). */
MUST_USE bool triage_take_other(struct triage *triage, const struct cursor *cursor,
                                rekey_error *error);

/* Counts the cursor's row, and rejects it if it is bad. Fails at a second header with other
 * columns: the rows below it would be misread. */
MUST_USE static inline bool triage_take(struct triage *triage, const struct cursor *cursor,
                                        rekey_error *error) {
    triage->counts.read += cursor->kind != ROW_HEADER;
    return cursor->kind == ROW_DATA || triage_take_other(triage, cursor, error);
}

/* For a data row that was taken. After rejecting out of order, call triage_sort(). */
void triage_reject(struct triage *triage, const struct csv_chunk *chunk, const struct csv_row *row,
                   const char *cause);
void triage_sort(struct triage *triage);

MUST_USE bool triage_check(const struct triage *triage, rekey_error *error);

static inline struct slice triage_reason(const struct triage *triage, const struct bad_row *row) {
    return slice_from(slice_head(buffer_slice(&triage->reasons), row->reason_end),
                      row->reason_start);
}

void triage_free(struct triage *triage);
