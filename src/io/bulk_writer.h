/* Appends to a large file past the page cache, on a thread of its own. Filling the cache costs more
 * CPU than all the parsing, and would push the store's pages out of it. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

/* The file's offset must be a multiple of this. */
#define BULK_BLOCK_SIZE (4 * MIB)

struct bulk_writer;

/* Borrows the descriptor, and the name for messages. */
MUST_USE bool bulk_writer_start(int descriptor, const char *name, struct bulk_writer **writer,
                                rekey_error *error);

/* Reports the failure of any earlier write. */
MUST_USE bool bulk_writer_append(struct bulk_writer *writer, struct slice bytes,
                                 rekey_error *error);

/* Writes all that is left. Only bulk_writer_free() may follow. */
MUST_USE bool bulk_writer_finish(struct bulk_writer *writer, rekey_error *error);

/* Accepts NULL. */
void bulk_writer_free(struct bulk_writer *writer);
