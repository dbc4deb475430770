/* A growing array of one type, laid over a buffer. A zeroed vector is empty. As in a buffer,
 * running out of memory is remembered, so a series of pushes needs one vector_check(). The macros
 * may evaluate `vector` more than once. */
#pragma once

#include "base/buffer.h"

#define VECTOR(type)             \
    union {                      \
        struct buffer bytes;     \
        __typeof__(type) *items; \
    }

#define vector_item_size(vector) sizeof(__typeof__(*(vector)->items))
#define vector_count(vector) ((vector)->bytes.size / vector_item_size(vector))
#define vector_push(vector, ...)                                                   \
    buffer_append(&(vector)->bytes, (__typeof__(*(vector)->items)[]){__VA_ARGS__}, \
                  vector_item_size(vector))

/* Makes room for `count` more items; false without memory. */
#define vector_reserve(vector, count) \
    buffer_reserve(&(vector)->bytes, (count)*vector_item_size(vector))

/* Within the room that was reserved. */
#define vector_set_count(vector, count) ((vector)->bytes.size = (count)*vector_item_size(vector))

#define vector_clear(vector) buffer_clear(&(vector)->bytes)
#define vector_check(vector, error) buffer_check(&(vector)->bytes, error)
#define vector_free(vector) buffer_free(&(vector)->bytes)
