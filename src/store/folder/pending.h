/* New mappings that wait for their commit. They are shared out by hash among shards, each with its
 * own lock, so that many threads can add to them at once.
 *
 * IDs in no order, such as hashes, touch nearly every page of a large store in each commit, so the
 * cost of loading them goes with the number of commits. Their shards are therefore let grow far
 * past what the heap may hold, in mapped scratch files. */
#pragma once

#include "store/folder/file.h"
#include "store/mapping_table.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    PENDING_SHARDS = 8,
    PENDING_CLAIMS_MAX = 1024 /* in one call */
};

#define PENDING_HEAP_MAX (72 * MIB)

struct shard {
    pthread_mutex_t mutex;
    struct mapping_table table;
    struct scratch_file *scratch; /* NULL while the table is on the heap */
    bool full;
};

struct pending {
    struct shard shards[PENDING_SHARDS];
    int folder;               /* for scratch files */
    atomic_size_t heap_bytes; /* by the time that it is committed */
    atomic_bool full;         /* in any shard */
};

void pending_init(struct pending *pending, int folder);

/* Finds each mapping here or in `earlier`, which may be NULL and must not change meanwhile; or else
 * adds it. Those of a shard that is full stay unsettled. `root` is the store's. Thread-safe. */
MUST_USE bool pending_claim(struct pending *pending, const struct pending *earlier,
                            const struct root *root, struct mapping *mappings, size_t count,
                            rekey_error *error);

/* Moves `root`, the newest, on by one or more commits. Only under the write lock; others may search
 * the tables meanwhile. After a failure some mappings may be stored. */
MUST_USE bool pending_commit(const struct pending *pending, const struct file *file,
                             struct root *root, const struct stop *stop, rekey_error *error);

/* Frees its memory, and leaves it usable. */
void pending_clear(struct pending *pending);
