/* Owned, growing bytes; also serves as a growing array. A zeroed buffer is empty.
 * Running out of memory is remembered, so a series of appends needs one buffer_check(). */
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
};

/* The slow half of buffer_reserve(). */
MUST_USE bool buffer_grow(struct buffer *buffer, size_t extra);

/* Makes room for `extra` more bytes. */
MUST_USE static inline bool buffer_reserve(struct buffer *buffer, size_t extra) {
    return buffer->capacity - buffer->size > extra || buffer_grow(buffer, extra);
}

/* Adds `size` unset bytes and returns them, or NULL. */
MUST_USE static inline void *buffer_extend(struct buffer *buffer, size_t size) {
    if (!buffer_reserve(buffer, size))
        return NULL;
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size) {
    void *room = size ? buffer_extend(buffer, size) : NULL;
    if (room)
        memcpy(room, bytes, size);
}

static inline void buffer_append_slice(struct buffer *buffer, struct slice slice) {
    buffer_append(buffer, slice.data, slice.size);
}

static inline struct slice buffer_slice(const struct buffer *buffer) {
    return (struct slice){buffer->data ? buffer->data : "", buffer->size};
}

/* Empties it and keeps the memory. */
static inline void buffer_clear(struct buffer *buffer) {
    buffer->size = 0;
    buffer->failed = false;
}

MUST_USE static inline bool buffer_check(const struct buffer *buffer, rekey_error *error) {
    return !buffer->failed || FAIL_MEMORY(error);
}

/* For where there are millions, at a fraction of the cost of buffer_printf(). */
#define buffer_append_strings(buffer, ...) \
    buffer_append_list(buffer, (const char *[]){__VA_ARGS__, NULL})
void buffer_append_list(struct buffer *buffer, const char *const *strings);

PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);

/* The contents with a NUL after them, valid until the next change. */
const char *buffer_string(struct buffer *buffer);

/* Removes the first `size` bytes. */
void buffer_drop_front(struct buffer *buffer, size_t size);

/* Leaves it empty and usable. */
void buffer_free(struct buffer *buffer);

/* A hint that spares a large allocation most of its page faults and TLB misses. */
void prefer_huge_pages(void *memory, size_t size);
