/* A folder store's conditional put. Thread-safe. */
#pragma once

#include "store/folder/finder.h"
#include "store/types.h"

struct writer;

/* Borrows its arguments. `denial` is the errno for which the file is open only to read, or 0. */
MUST_USE bool writer_create(const struct file *file, int denial, struct finder *finder,
                            const struct store_options *options, struct writer **writer,
                            rekey_error *error);

/* As `claim` in backend.h. Once a commit has failed, every claim of a new ID and every sync fails
 * too: callers may be holding UUIDs that it lost. */
MUST_USE bool writer_claim(struct writer *writer, uint64_t settings_revision,
                           struct mapping *mappings, size_t count, rekey_error *error);

/* As `claim_settings` in backend.h. */
MUST_USE bool writer_claim_settings(struct writer *writer, uint64_t revision, struct slice text,
                                    rekey_error *error);

MUST_USE bool writer_sync(struct writer *writer, rekey_error *error);

/* Drops what is not committed. Accepts NULL. */
void writer_free(struct writer *writer);
