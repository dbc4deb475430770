#include "store/landmark_picks.h"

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

static void put(struct landmark_pick *item, enum landmark_role role,
                const struct mapping *mapping) {
    item->role = role;
    item->uuid = mapping->uuid;
    mapping_key(mapping, item->key);
}

static bool is_empty(const struct landmark_pick *item) {
    return key_size(item->key) == KEY_HEAD_SIZE;
}

static void put_ends(struct landmark_pick ends[2], enum landmark_role role,
                     const struct mapping *first, const struct mapping *last) {
    if (is_empty(&ends[0]))
        put(&ends[0], role, first);
    put(&ends[1], role, last);
}

static void put_if_highest(struct landmark_picks *picks, const struct mapping *mapping) {
    struct landmark_pick *item =
        &picks->items[HIGHEST + mapping->kind % (COUNT_OF(picks->items) - HIGHEST)];
    char room[KEY_MAX_SIZE];
    if (is_empty(item) || key_compare(mapping_key(mapping, room).data, item->key) > 0)
        put(item, LANDMARK_HIGHEST, mapping);
}

void landmark_picks_add(struct landmark_picks *picks, const struct mapping *mappings, size_t count,
                        bool adopting) {
    const struct mapping *first = mappings, *end = mappings + count;
    while (first < end && first->state != MAPPING_CREATED)
        first++;
    while (first < end && end[-1].state != MAPPING_CREATED)
        end--;
    if (first < end)
        put_ends(&picks->items[FIRST_CREATED], adopting ? LANDMARK_ADOPTED : LANDMARK_CREATED,
                 first, end - 1);
    picks->version++;
    if (adopting || !count)
        return;
    put_ends(&picks->items[FIRST_SEEN], LANDMARK_SEEN, mappings, mappings + count - 1);
    for (size_t i = 0; i < count; i += count / LOOKS_MAX + 1)
        put_if_highest(picks, &mappings[i]);
    put_if_highest(picks, &mappings[count - 1]);
}
