/* Borrowed bytes. A slice owns nothing and need not end in a NUL. */
#pragma once

#include "base/common.h"

#include <string.h>

struct slice {
    const char *data;
    size_t size;
};

/* Borrowed strings, such as the values of a repeated option. */
struct words {
    const char **items;
    size_t count;
};

#define SLICE(literal) ((struct slice){"" literal, sizeof(literal) - 1})

/* The arguments of "%.*s". */
#define SLICE_ARGS(slice) (int)(slice).size, (slice).data

static inline struct slice slice_of(const char *string) {
    return (struct slice){string, strlen(string)};
}

static inline struct slice slice_between(const char *start, const char *end) {
    return (struct slice){start, (size_t)(end - start)};
}

static inline struct slice slice_from(struct slice slice, size_t offset) {
    return (struct slice){slice.data + offset, slice.size - offset};
}

/* At most `size` bytes from the start. */
static inline struct slice slice_head(struct slice slice, size_t size) {
    return (struct slice){slice.data, size_min(slice.size, size)};
}

static inline bool slice_equal(struct slice a, struct slice b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Bytewise; a prefix comes first. */
static inline int slice_compare(struct slice a, struct slice b) {
    size_t common = size_min(a.size, b.size);
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool slice_starts_with(struct slice slice, struct slice prefix) {
    return slice_equal(slice_head(slice, prefix.size), prefix);
}

static inline bool slice_ends_with(struct slice slice, struct slice suffix) {
    return slice.size >= suffix.size &&
           slice_equal(slice_from(slice, slice.size - suffix.size), suffix);
}

/* Without the spaces and tabs at either end. */
static inline struct slice slice_trim(struct slice slice) {
    while (slice.size && (slice.data[0] == ' ' || slice.data[0] == '\t'))
        slice = slice_from(slice, 1);
    while (slice.size && (slice.data[slice.size - 1] == ' ' || slice.data[slice.size - 1] == '\t'))
        slice.size--;
    return slice;
}
