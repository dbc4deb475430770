/* What this process knows of the table, so that an ID costs one put however many threads meet it
 * and however often: the keys with a put in flight, and the latest that were settled. Mappings
 * never change, so none of it can go stale. Thread-safe. */
#pragma once

#include "base/stop.h"
#include "base/threads.h"
#include "base/vector.h"
#include "store/mapping_table.h"

struct table_cache {
    struct monitor monitor;
    VECTOR(const struct mapping *) inflight; /* a few for each place in the window */
    struct mapping_table recent, older;
    size_t generation_bytes; /* the size at which `recent` replaces `older` */
    atomic_uint forgettings; /* how often entries have been dropped */
};

/* With slack for growth, two generations stay under 64 MiB. */
#define TABLE_CACHE_INIT \
    ((struct table_cache){.monitor = MONITOR_INIT, .generation_bytes = 20 * MIB})

void cache_free(struct table_cache *cache);

/* Makes those that it remembers MAPPING_FOUND. */
void cache_recall(struct table_cache *cache, struct mapping *mappings, size_t count);

/* Remembers those that are settled. */
MUST_USE bool cache_remember(struct table_cache *cache, const struct mapping *mappings,
                             size_t count, rekey_error *error);

/* Sets `mine` if the caller is to put this mapping, and then call cache_end_put(). Otherwise it has
 * been settled from memory, or another's put is in flight. */
MUST_USE bool cache_begin_put(struct table_cache *cache, struct mapping *mapping, bool *mine,
                              rekey_error *error);

/* Ends the put, whatever came of it. Remember a settled mapping first. */
void cache_end_put(struct table_cache *cache, const struct mapping *mapping);

/* Waits until no put of this key is in flight. The caller must have none in flight itself. */
MUST_USE bool cache_await_put(struct table_cache *cache, const struct mapping *mapping,
                              const struct stop *stop, rekey_error *error);
