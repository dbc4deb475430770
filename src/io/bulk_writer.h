/* Appends to a large file past the page cache, on a thread of its own. Filling the cache costs more
 * CPU than all the parsing, and would push the store's pages out of it. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

/* The file's offset must be a multiple of this. */
#define BULK_BLOCK_SIZE (2 * MIB)

struct bulk_writer;

/* Borrows the descriptor, and the name for messages. */
MUST_USE bool bulk_writer_start(int descriptor, const char *name, struct bulk_writer **writer,
                                rekey_error *error);

/* Bytes that have their place in the file, but are yet to be copied there. A zeroed one has none.
 */
struct bulk_copy {
    struct bulk_writer *writer;
    size_t offset;
    struct slice bytes;
};

/* One thread at a time. Unless `later` is NULL, it may leave a copy there, for which later appends
 * wait sooner or later. Reports the failure of any earlier write. */
MUST_USE bool bulk_writer_append(struct bulk_writer *writer, struct slice bytes,
                                 struct bulk_copy *later, rekey_error *error);

/* Any number of threads at once, also beside an append. */
void bulk_copy_finish(struct bulk_copy *copy);

/* Writes all that is left. Only bulk_writer_free() may follow. */
MUST_USE bool bulk_writer_finish(struct bulk_writer *writer, rekey_error *error);

/* Accepts NULL. */
void bulk_writer_free(struct bulk_writer *writer);
