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

typedef VECTOR(struct echo) echoes;

/* The characters at the end of an ID in which its neighbours may differ. */
static inline size_t echo_open_size(size_t id_size) {
    return id_size < 3 ? 1 : 2;
}

/* Appends the echoes row by row. Adds to `rows_with_id` for each ID column. */
void echoes_find(const struct batch *batch, echoes *found, uint64_t *rows_with_id);
