/* Where a command's data goes: a file that is published whole, or a stream ("-", a named pipe, a
 * device). A name that ends in .gz is compressed. Nothing can be seen before the barrier. */
#pragma once

#include "base/buffer.h"
#include "io/stream.h"

#include <sys/types.h>

struct output;

/* Bytes on their way out. Fill `plain`; the rest belongs to output_pack(). Start from zeros. */
struct output_block {
    struct buffer plain;
    struct buffer compressed;
    uint32_t checksum;
};

/* Locks a file; fails with REKEY_TRY_LATER if another run holds it. `path` is borrowed. */
MUST_USE bool output_open(const char *path, mode_t mode, struct barrier barrier,
                          const struct stop *stop, struct output **output, rekey_error *error);

/* The costly half of writing a block, which may run on many threads at once. */
MUST_USE bool output_pack(const struct output *output, struct output_block *block,
                          rekey_error *error);

/* Appends a packed block, and empties it. One thread at a time. */
MUST_USE bool output_write(struct output *output, struct output_block *block, rekey_error *error);

/* Both, for a job with one thread. */
MUST_USE bool output_pack_and_write(struct output *output, struct output_block *block,
                                    rekey_error *error);

MUST_USE bool output_publish(struct output *output, rekey_error *error);

/* Discards whatever is not published, and unlocks. Accepts NULL. */
void output_close(struct output *output);

void output_block_free(struct output_block *block);
