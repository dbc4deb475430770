#include "store/table/cache.h"

void cache_free(struct table_cache *cache) {
    vector_free(&cache->inflight);
    mapping_table_free(&cache->recent);
    mapping_table_free(&cache->older);
}

static bool recall(const struct table_cache *cache, struct mapping *mapping) {
    struct address address = address_of(mapping);
    return mapping_table_find(&cache->recent, &address) ||
           mapping_table_find(&cache->older, &address);
}

void cache_recall(struct table_cache *cache, struct mapping *mappings, size_t count) {
    monitor_lock(&cache->monitor);
    for (size_t i = 0; i < count; i++)
        if (!mapping_settled(&mappings[i]))
            recall(cache, &mappings[i]);
    monitor_unlock(&cache->monitor);
}

static bool remember(struct table_cache *cache, const struct mapping *mapping, rekey_error *error) {
    struct mapping copy = *mapping;
    struct address address = address_of(&copy);
    if (mapping_table_find(&cache->recent, &address))
        return true;
    if (mapping_table_bytes(&cache->recent) >= cache->generation_bytes) {
        cache->forgettings += cache->older.group_count > 0;
        mapping_table_free(&cache->older);
        cache->older = cache->recent;
        cache->recent = (struct mapping_table){0};
    }
    return mapping_table_claim(&cache->recent, &address, error);
}

bool cache_remember(struct table_cache *cache, const struct mapping *mappings, size_t count,
                    rekey_error *error) {
    bool ok = true;
    monitor_lock(&cache->monitor);
    for (size_t i = 0; ok && i < count; i++)
        ok = !mapping_settled(&mappings[i]) || remember(cache, &mappings[i], error);
    monitor_unlock(&cache->monitor);
    return ok;
}

/* The entry for a put of the same key, or NULL. */
static const struct mapping **find_inflight(const struct table_cache *cache,
                                            const struct mapping *mapping) {
    const struct mapping **inflight = cache->inflight.items;
    for (size_t i = 0; i < vector_count(&cache->inflight); i++)
        if (inflight[i]->kind == mapping->kind &&
            slice_equal(mapping_id(inflight[i]), mapping_id(mapping)))
            return &inflight[i];
    return NULL;
}

bool cache_begin_put(struct table_cache *cache, struct mapping *mapping, bool *mine,
                     rekey_error *error) {
    monitor_lock(&cache->monitor);
    bool vacant = !recall(cache, mapping) && !find_inflight(cache, mapping);
    *mine = vacant && vector_reserve(&cache->inflight, 1);
    if (*mine)
        vector_push(&cache->inflight, mapping);
    monitor_unlock(&cache->monitor);
    return *mine == vacant || FAIL_MEMORY(error);
}

void cache_end_put(struct table_cache *cache, const struct mapping *mapping) {
    monitor_lock(&cache->monitor);
    size_t last = vector_count(&cache->inflight) - 1;
    *find_inflight(cache, mapping) = cache->inflight.items[last];
    vector_set_count(&cache->inflight, last);
    monitor_wake_all(&cache->monitor);
    monitor_unlock(&cache->monitor);
}

bool cache_await_put(struct table_cache *cache, const struct mapping *mapping,
                     const struct stop *stop, rekey_error *error) {
    monitor_lock(&cache->monitor);
    while (find_inflight(cache, mapping) && !stop_raised(stop))
        monitor_wait_for(&cache->monitor, STOP_POLL_SECONDS);
    monitor_unlock(&cache->monitor);
    return stop_check(stop, error);
}
