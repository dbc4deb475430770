#include "store/sample.h"

enum {
    FIRST_CREATED,
    LAST_CREATED,
    FIRST_SEEN,
    LAST_SEEN,
    HIGHEST /* and the rest, which the kinds share out */
};

enum {
    LOOKS_MAX = 64 /* for the highest; a look at every mapping would slow a translation */
};

static void put(struct sampled *item, enum sample_role role, const struct mapping *mapping) {
    item->role = role;
    item->uuid = mapping->uuid;
    mapping_key(mapping, item->key);
}

static bool is_empty(const struct sampled *item) {
    return key_size(item->key) == KEY_HEAD_SIZE;
}

static void put_ends(struct sampled ends[2], enum sample_role role, const struct mapping *first,
                     const struct mapping *last) {
    if (is_empty(&ends[0]))
        put(&ends[0], role, first);
    put(&ends[1], role, last);
}

static void put_if_highest(struct claim_sample *sample, const struct mapping *mapping) {
    struct sampled *item =
        &sample->items[HIGHEST + mapping->kind % (COUNT_OF(sample->items) - HIGHEST)];
    char room[KEY_MAX_SIZE];
    if (is_empty(item) || key_compare(mapping_key(mapping, room).data, item->key) > 0)
        put(item, SAMPLE_HIGHEST, mapping);
}

void claim_sample_add(struct claim_sample *sample, const struct mapping *mappings, size_t count,
                      bool adopting) {
    const struct mapping *first = mappings, *end = mappings + count;
    while (first < end && first->state != MAPPING_CREATED)
        first++;
    while (first < end && end[-1].state != MAPPING_CREATED)
        end--;
    if (first < end)
        put_ends(&sample->items[FIRST_CREATED], adopting ? SAMPLE_ADOPTED : SAMPLE_CREATED, first,
                 end - 1);
    sample->version++;
    if (adopting || !count)
        return;
    put_ends(&sample->items[FIRST_SEEN], SAMPLE_SEEN, mappings, mappings + count - 1);
    for (size_t i = 0; i < count; i += count / LOOKS_MAX + 1)
        put_if_highest(sample, &mappings[i]);
    put_if_highest(sample, &mappings[count - 1]);
}
