/* Copies that never move, and are freed together. A zeroed arena is empty. Not thread-safe. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct arena {
    struct arena_block *block;
    size_t used;
    bool failed; /* as in a buffer: memory has run out, and some copies are empty */
};

/* A copy of the two, end to end, with a NUL after it. */
struct slice arena_join(struct arena *arena, struct slice head, struct slice tail);

static inline struct slice arena_copy(struct arena *arena, struct slice bytes) {
    return arena_join(arena, SLICE(""), bytes);
}

MUST_USE static inline bool arena_check(const struct arena *arena, rekey_error *error) {
    return !arena->failed || FAIL_MEMORY(error);
}

/* Leaves it empty and usable. */
void arena_free(struct arena *arena);
