/* A radix sort from the most significant end. It works on a window of eight bytes held beside each
 * item, so the strings are touched only when a group's windows are all alike. */
#include "base/sort.h"

#include <endian.h>

enum {
    WINDOW_SIZE = 8,
    BUCKETS = 256,
    FEW = 64
};

struct group {
    struct sort_item *items;
    size_t count;
    size_t depth; /* where in the strings the windows start */
};

static struct slice rest_of(const struct sort_item *item, const char *bytes, size_t depth) {
    return slice_from((struct slice){bytes + item->offset, item->size},
                      size_min(depth, item->size));
}

/* Returns false if every string has ended. They then differ only in trailing NULs, and the windows
 * hold their lengths. */
static bool load_windows(struct group group, const char *bytes) {
    bool any = false;
    for (size_t i = 0; i < group.count; i++) {
        struct slice rest = rest_of(&group.items[i], bytes, group.depth);
        uint64_t window = 0;
        if (rest.size >= WINDOW_SIZE) {
            memcpy(&window, rest.data, WINDOW_SIZE);
            window = be64toh(window);
        } else {
            for (size_t at = 0; at < rest.size; at++)
                window |= (uint64_t)(uint8_t)rest.data[at] << (56 - 8 * at);
        }
        group.items[i].window = window;
        any |= rest.size > 0;
    }
    for (size_t i = 0; !any && i < group.count; i++)
        group.items[i].window = group.items[i].size;
    return any;
}

static void sort_group(struct group group, const char *bytes, const struct stop *stop);

/* By the windows, and then each run of equal ones by what follows. */
static void sort_few(struct group group, const char *bytes, const struct stop *stop) {
    for (size_t i = 1; i < group.count; i++) {
        struct sort_item item = group.items[i];
        size_t place = i;
        for (; place && item.window < group.items[place - 1].window; place--)
            group.items[place] = group.items[place - 1];
        group.items[place] = item;
    }
    for (size_t start = 0, end = 1; end <= group.count; end++) {
        if (end < group.count && group.items[end].window == group.items[start].window)
            continue;
        if (end - start > 1)
            sort_group((struct group){group.items + start, end - start, group.depth}, bytes, stop);
        start = end;
    }
}

static uint64_t differing_bits(struct group group) {
    uint64_t bits = 0;
    for (size_t i = 1; i < group.count; i++)
        bits |= group.items[i].window ^ group.items[0].window;
    return bits;
}

/* Gathers the items by their highest eight bits that differ; `ends` gets each bucket's end. */
static void distribute(struct group group, uint64_t differing, uint32_t ends[BUCKETS]) {
    int highest = 63 - __builtin_clzll(differing);
    int shift = highest > 7 ? highest - 7 : 0;
    uint32_t next[BUCKETS] = {0};
    for (size_t i = 0; i < group.count; i++)
        next[(uint8_t)(group.items[i].window >> shift)]++;
    for (uint32_t bucket = 0, start = 0; bucket < BUCKETS; start = ends[bucket++]) {
        ends[bucket] = start + next[bucket];
        next[bucket] = start;
    }
    /* Each swap puts one item in its bucket. Sweeping, where the textbook follows each cycle,
     * keeps the swaps independent of each other, so their cache misses overlap. */
    for (bool unfinished = true; unfinished;) {
        unfinished = false;
        for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
            for (size_t i = next[bucket]; i < ends[bucket]; i++) {
                struct sort_item item = group.items[i];
                struct sort_item *home = &group.items[next[(uint8_t)(item.window >> shift)]++];
                group.items[i] = *home;
                *home = item;
            }
            unfinished |= next[bucket] < ends[bucket];
        }
    }
}

static void sort_group(struct group group, const char *bytes, const struct stop *stop) {
    while (group.count > 1 && !stop_raised(stop)) {
        uint64_t differing = differing_bits(group);
        if (!differing) {
            group.depth += WINDOW_SIZE;
            if (!load_windows(group, bytes) && !differing_bits(group))
                return;
            continue;
        }
        if (group.count <= FEW) {
            sort_few(group, bytes, stop);
            return;
        }
        uint32_t ends[BUCKETS];
        distribute(group, differing, ends);
        /* The largest bucket is left to this loop, which bounds the recursion. */
        struct group largest = {0};
        for (uint32_t bucket = 0, start = 0; bucket < BUCKETS; start = ends[bucket++]) {
            struct group part = {group.items + start, ends[bucket] - start, group.depth};
            struct group smaller = part.count > largest.count ? largest : part;
            largest = part.count > largest.count ? part : largest;
            if (smaller.count > 1)
                sort_group(smaller, bytes, stop);
        }
        group = largest;
    }
}

void sort_items(struct sort_item *items, size_t count, const char *bytes, const struct stop *stop) {
    struct group all = {items, count, 0};
    load_windows(all, bytes);
    sort_group(all, bytes, stop);
}
