/* Finds each row's IDs again among the bytes that stay, and their neighbours: the IDs that differ
 * from them only in the last character or two. */
#pragma once

#include "rewrite/batch.h"

enum likeness_to_id {
    ECHO_SAME,
    ECHO_LAST_DIFFERS,
    ECHO_LAST_TWO_DIFFER
};

struct echo {
    uint64_t hash; /* of the ID, what was found, and the two columns */
    uint32_t row;
    uint16_t column;
    uint8_t id_index;
    uint8_t likeness : 2;
    uint8_t id_size : 3; /* 7 for any more */
};

/* Of one chunk. */
struct echoes {
    uint64_t rows_with_id[ID_COLUMNS_MAX];
    size_t count;
    struct echo items[]; /* row by row */
};

/* The characters at the end of an ID in which its neighbours may differ. */
static inline size_t echo_open_size(size_t id_size) {
    return id_size < 3 ? 1 : 2;
}

/* Fills an empty buffer with a struct echoes. */
void echoes_find(const struct batch *batch, struct buffer *found);
