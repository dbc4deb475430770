#include "base/arena.h"

#include <stdlib.h>

struct arena_block {
    struct arena_block *previous;
    size_t size;
    char bytes[];
};

struct slice arena_join(struct arena *arena, struct slice head, struct slice tail) {
    size_t size = head.size + tail.size;
    if (!arena->block || arena->used + size >= arena->block->size) {
        size_t room = size_max(size + 1, 32 * KIB);
        struct arena_block *block = malloc(sizeof *block + room);
        arena->failed |= !block;
        if (!block)
            return SLICE("");
        *block = (struct arena_block){arena->block, room};
        arena->block = block;
        arena->used = 0;
    }
    char *copy = arena->block->bytes + arena->used;
    *(char *)mempcpy(mempcpy(copy, head.data, head.size), tail.data, tail.size) = '\0';
    arena->used += size + 1;
    return (struct slice){copy, size};
}

void arena_free(struct arena *arena) {
    for (struct arena_block *block; (block = arena->block); free(block))
        arena->block = block->previous;
    *arena = (struct arena){0};
}
