#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

bool buffer_grow(struct buffer *buffer, size_t extra) {
    /* The spare byte is for buffer_string(). */
    size_t needed = buffer->size + extra + 1;
    size_t capacity = size_max(size_max(needed, 64), buffer->capacity + buffer->capacity / 2);
    char *data = needed > extra ? realloc(buffer->data, capacity) : NULL;
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_append_list(struct buffer *buffer, const char *const *strings) {
    for (; *strings; strings++)
        buffer_append_slice(buffer, slice_of(*strings));
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    for (size_t needed = 0; buffer_reserve(buffer, needed);) {
        size_t room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        needed = (size_t)vsnprintf(buffer->data + buffer->size, room, format, arguments);
        va_end(arguments);
        if (needed < room) {
            buffer->size += needed;
            return;
        }
    }
}

const char *buffer_string(struct buffer *buffer) {
    if (!buffer->data)
        return "";
    buffer->data[buffer->size] = '\0';
    return buffer->data;
}

void buffer_drop_front(struct buffer *buffer, size_t size) {
    buffer->size -= size;
    if (size)
        memmove(buffer->data, buffer->data + size, buffer->size);
}

void buffer_free(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void prefer_huge_pages(void *memory, size_t size) {
    size_t slack = (uintptr_t)memory % (size_t)getpagesize();
    if (size >= 4 * MIB)
        madvise((char *)memory - slack, size + slack, MADV_HUGEPAGE);
}
