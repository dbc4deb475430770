/* Looks up committed mappings in the embedded store. Thread-safe. */
#pragma once

#include "store/folder/database.h"
#include "store/key_table.h"

#include <pthread.h>
#include <stdatomic.h>

struct finder {
    struct database *database;
    pthread_rwlock_t lock;
    struct key_table remembered;
    atomic_bool full;
};

void finder_init(struct finder *finder, struct database *database);

/* Settles those of the mappings that are stored. Nothing up to commit `*snapshot` is missed. */
MUST_USE bool finder_find(struct finder *finder, struct mapping *mappings, size_t count,
                          uint64_t *snapshot, rekey_error *error);

/* Accepts one that is zeroed. */
void finder_free(struct finder *finder);
