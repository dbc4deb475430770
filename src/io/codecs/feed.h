/* The packed bytes of an input, a block at a time. Set `input`, and start the rest from zeros. */
#pragma once

#include "io/input.h"

struct feed {
    struct input *input;
    struct buffer block;
    struct slice rest; /* of the block; the codec takes bytes by shortening it */
};

/* Replaces the rest with the next block, which is empty at the end. */
MUST_USE static inline bool feed_next(struct feed *feed, rekey_error *error) {
    buffer_clear(&feed->block);
    bool ok = input_read(feed->input, &feed->block, 64 * KIB, error);
    feed->rest = buffer_slice(&feed->block);
    return ok;
}
