/* A queue of rows, copied from one of the two files while they are out of step. */
#pragma once

#include "commands/verify/rows.h"

enum {
    WINDOW_ROWS = 32768
};

struct held_row {
    uint64_t line;
    uint64_t start; /* counted over all the bytes that were ever held */
    size_t size;
    struct likeness likeness; /* zeros until it is needed */
};

/* A zeroed window is empty. */
struct window {
    struct buffer bytes;
    VECTOR(struct held_row) rows;
    uint64_t bytes_dropped;
    size_t first; /* the rows before it have been taken */
};

static inline size_t window_count(const struct window *window) {
    return vector_count(&window->rows) - window->first;
}

static inline struct held_row *window_held(const struct window *window, size_t index) {
    return window->rows.items + window->first + index;
}

/* Valid until the next addition. */
struct text_row window_row(const struct window *window, size_t index);

/* Removes the first row. It stays valid until the next addition. */
struct text_row window_take(struct window *window);

bool window_is_full(const struct window *window);

MUST_USE bool window_add(struct window *window, struct text_row row, rekey_error *error);

void window_free(struct window *window);
