/* A file that appears whole or not at all.
 *
 * It is written as a hidden draft beside its destination. The draft has a fixed name and is locked
 * while open, so it is also the lock on the destination, and the next run clears away the draft of
 * one that was killed. */
#pragma once

#include "base/files.h"
#include "io/bulk_writer.h"

struct atomic_file {
    int descriptor; /* -1 when closed */
    struct path destination, draft;
    mode_t mode;              /* once it is published */
    size_t size;              /* up to where `bulk` takes over */
    struct bulk_writer *bulk; /* for all but the start of a large file */
};

enum durability {
    DURABLE,
    EXPENDABLE /* a power cut may lose it */
};

MUST_USE bool atomic_file_draft(const char *path, struct path *draft, rekey_error *error);

/* Fails with REKEY_TRY_LATER if another writer still holds the destination after `patience`
 * seconds. A file that is replaced passes on those of its permissions that `mode` allows. */
MUST_USE bool atomic_file_open(struct atomic_file *file, const char *path, mode_t mode,
                               double patience, rekey_error *error);

/* `later` is as in bulk_writer_append(). */
MUST_USE bool atomic_file_write(struct atomic_file *file, struct slice bytes,
                                struct bulk_copy *later, rekey_error *error);

/* Ends the writing early, which frees its memory. */
MUST_USE bool atomic_file_flush(struct atomic_file *file, rekey_error *error);

/* Puts the file in place and closes it. */
MUST_USE bool atomic_file_publish(struct atomic_file *file, enum durability durability,
                                  rekey_error *error);

/* Discards the draft, unless the file is closed already. */
void atomic_file_discard(struct atomic_file *file);

/* The patience for side files, which no writer holds for long. */
#define SIDE_FILE_PATIENCE 10.0

/* All of the above for a small, expendable side file. */
MUST_USE bool side_file_replace(const char *path, struct slice bytes, rekey_error *error);
