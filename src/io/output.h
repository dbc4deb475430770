/* Where a command's data goes: a file or object that is published whole, or a stream ("-", a named
 * pipe, a device). It is compressed if its name calls for that. Nothing can be seen before the
 * barrier. */
#pragma once

#include "base/barrier.h"
#include "io/formats.h"

#include <sys/types.h>

struct output;

struct output_options {
    mode_t mode;
    struct barrier barrier;
    bool checksum;
};

/* Locks a file; fails with REKEY_TRY_LATER if another run holds it. S3 has no locks, and the last
 * to publish wins. Borrows its arguments. */
MUST_USE bool output_open(struct location location, struct output_options options,
                          const struct runtime *runtime, struct output **output,
                          rekey_error *error);

/* Appends a block, and empties it. */
MUST_USE bool output_write(struct output *output, struct output_block *block, rekey_error *error);

/* The same in three steps, for a job with many threads. Only the second needs to be taken by one at
 * a time, and the third must follow it at once. */
MUST_USE bool output_pack(const struct output *output, struct output_block *block,
                          rekey_error *error);
MUST_USE bool output_place(struct output *output, struct output_block *block, rekey_error *error);
void output_release(struct output_block *block);

MUST_USE bool output_publish(struct output *output, rekey_error *error);

/* Of the bytes as they were stored. For after output_publish(). */
uint64_t output_size(const struct output *output);
struct checksum_text output_checksum(struct output *output);

/* Discards whatever is not published, and unlocks. Accepts NULL. */
void output_close(struct output *output);

void output_block_free(struct output_block *block);

/* Writes a small side file such as a report, whole and as it is. A power cut may lose it. */
MUST_USE bool output_save(struct location location, struct slice bytes,
                          const struct runtime *runtime, rekey_error *error);
