/* Bytes that are appended and read back. All but the last megabyte spill to a nameless file, which
 * vanishes however the process ends. Start from SPOOL_IN(folder). */
#pragma once

#include "base/buffer.h"
#include "base/stop.h"

struct spool {
    const char *folder; /* borrowed; made with mode 0700 if it is needed and absent */
    int descriptor;
    uint64_t spilled;
    struct buffer tail;
    void *mapping; /* see spool_view() */
};

#define SPOOL_IN(scratch_folder) ((struct spool){.folder = (scratch_folder), .descriptor = -1})

static inline uint64_t spool_size(const struct spool *spool) {
    return spool->spilled + spool->tail.size;
}

MUST_USE bool spool_append(struct spool *spool, struct slice bytes, rekey_error *error);

/* Moves all to the file, and frees the memory. */
MUST_USE bool spool_spill(struct spool *spool, rekey_error *error);

/* All the bytes, without taking memory for them. Only spool_free() may follow. */
MUST_USE bool spool_view(struct spool *spool, struct slice *bytes, rekey_error *error);

/* The range must exist. Thread-safe while nothing is appended. */
MUST_USE bool spool_read(const struct spool *spool, uint64_t offset, void *bytes, size_t size,
                         rekey_error *error);

/* Publishes the bytes as a private, durable side file. */
MUST_USE bool spool_save(const struct spool *spool, const char *path, const struct stop *stop,
                         rekey_error *error);

void spool_free(struct spool *spool);
