/* Holds one row of a translation against the row that it should be, and names the differences. */
#pragma once

#include "rewrite/plan.h"
#include "run/findings.h"

enum difference {
    WRONG_UUID,
    UNKNOWN_ID,
    CHANGED_CELL,
    MISSING_ROW,
    EXTRA_ROW,
    DIFFERENCE_COUNT
};

struct text_row {
    struct slice bytes; /* with its line end */
    uint64_t line;      /* for an expected row, in the source */
};

/* Rows that share either hash are probably the same row, damaged. */
struct likeness {
    uint64_t ids, other_cells;
};

struct split_row {
    struct csv_chunk chunk;
    VECTOR(uint32_t) ends;
    size_t cell_count;
};

/* Set the first group, and start the rest from zeros. For one thread at a time. */
struct comparison {
    struct findings *findings;
    const struct plan *plan;
    const struct reader *source, *translated;
    struct uuid unknown; /* stands in expected rows for an ID that the store lacks */

    uint64_t counts[DIFFERENCE_COUNT];
    struct split_row expected, actual;
};

MUST_USE bool comparison_likeness(struct comparison *comparison, struct slice row,
                                  struct likeness *likeness, rekey_error *error);

/* Rows that have little in common count as one missing and one extra. */
MUST_USE bool comparison_pair(struct comparison *comparison, struct text_row expected,
                              struct text_row actual, rekey_error *error);

MUST_USE bool comparison_missing(struct comparison *comparison, struct text_row expected,
                                 rekey_error *error);
MUST_USE bool comparison_extra(struct comparison *comparison, struct text_row actual,
                               rekey_error *error);

/* Counts and lists any difference; `line` is in `file`. */
MUST_USE PRINTF_LIKE(6) bool comparison_add(struct comparison *comparison, rekey_error *error,
                                            enum difference difference, const struct reader *file,
                                            uint64_t line, const char *format, ...);

MUST_USE bool comparison_report(const struct comparison *comparison, rekey_error *error);

void comparison_free(struct comparison *comparison);
