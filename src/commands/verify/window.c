#include "commands/verify/window.h"

#define WINDOW_BYTES (8 * MIB)

/* The bytes at the front that belong to rows already taken. */
static size_t bytes_taken(const struct window *window) {
    return window_count(window) ? window_held(window, 0)->start - window->bytes_dropped
                                : window->bytes.size;
}

struct text_row window_row(const struct window *window, size_t index) {
    const struct held_row *held = window_held(window, index);
    return (struct text_row){
        {window->bytes.data + (held->start - window->bytes_dropped), held->size}, held->line};
}

struct text_row window_take(struct window *window) {
    struct text_row row = window_row(window, 0);
    window->first++;
    return row;
}

bool window_is_full(const struct window *window) {
    return window_count(window) >= WINDOW_ROWS ||
           window->bytes.size - bytes_taken(window) >= WINDOW_BYTES;
}

bool window_add(struct window *window, struct text_row row, rekey_error *error) {
    size_t taken = bytes_taken(window);
    if (taken > window->bytes.size / 2 || window->first >= WINDOW_ROWS) {
        buffer_drop_front(&window->bytes, taken);
        buffer_drop_front(&window->rows.bytes, window->first * sizeof(struct held_row));
        window->bytes_dropped += taken;
        window->first = 0;
    }
    struct held_row held = {.line = row.line,
                            .start = window->bytes_dropped + window->bytes.size,
                            .size = row.bytes.size};
    buffer_append_slice(&window->bytes, row.bytes);
    vector_push(&window->rows, held);
    return buffer_check(&window->bytes, error) && vector_check(&window->rows, error);
}

void window_free(struct window *window) {
    buffer_free(&window->bytes);
    vector_free(&window->rows);
}
