/* Which cell of a bad row is in which column. In a broken row that can only be guessed: a cell lies
 * anywhere from its column as counted from the left to its column as counted from the right, and
 * the quotes may or may not mean what they say. */
#pragma once

#include "csv/scanner.h"

struct row_shape {
    char delimiter;
    struct quoting quoting;
    size_t column_count;
};

struct cell_guess {
    struct slice text; /* without outer quotes */
    ptrdiff_t first_column, last_column;
};

/* Start from zeros. It can be filled again for another row. */
struct cell_guesses {
    VECTOR(struct cell_guess) all;
    bool certain; /* the row is not broken, and each column has one cell */
    struct csv_chunk chunk;
    VECTOR(uint32_t) ends;
};

/* `row` has its line end. The guesses borrow from it. */
MUST_USE bool cell_guesses_make(struct cell_guesses *guesses, struct slice row,
                                struct row_shape shape, rekey_error *error);

static inline bool cell_may_be_in(const struct cell_guess *guess, size_t column) {
    return guess->first_column <= (ptrdiff_t)column && (ptrdiff_t)column <= guess->last_column;
}

void cell_guesses_free(struct cell_guesses *guesses);
