/* An order's rows in one file are a part. Parts from several files may add up to the order, as when
 * one export was split, or may be versions of it, as when two exports overlap. Versions must never
 * be joined, so this looks for what a split would not leave behind. Start from zeros. */
#pragma once

#include "commands/orders/loading.h"

struct row_digest {
    uint64_t digest;
    uint64_t position;
    size_t rows; /* that it stands for */
};

struct column_digest {
    uint64_t first, sum; /* of its cells in a part */
    bool varies;
};

struct overlap {
    /* Each is the position of a row that shows it, or 0. */
    uint64_t joined_at;      /* a part was added to another */
    uint64_t repeated_at;    /* a part was skipped, being the same as another */
    uint64_t much_shared_at; /* parts have too many rows in common for chance */
    uint64_t shared_at;      /* they have any */
    uint64_t other_time_at;  /* they give different times */

    /* Where one file does the same within an order, the last two are no sign. */
    bool rows_repeat, times_vary;

    /* Scratch. */
    VECTOR(struct row_digest) rows;
    VECTOR(struct column_digest) columns;
};

/* For a row whose time is not that of the order's row before it. */
void overlap_see_other_time(struct overlap *overlap, uint64_t earlier_position, uint64_t position);

/* `rows` are all the parts of an order that were not skipped. */
MUST_USE bool overlap_see_order(struct overlap *overlap, const struct loading *loading,
                                struct slice rows, rekey_error *error);

/* After the last order. Fails if parts were joined that could be versions. */
MUST_USE bool overlap_check(const struct overlap *overlap, const struct loading *loading,
                            rekey_error *error);

void overlap_free(struct overlap *overlap);
