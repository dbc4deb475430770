/* Checked pages are copied into an arena, where a branch learns the places of its children. An
 * index by hash leads straight to the groups that have been asked for, so most lookups see no
 * branch.
 *
 * Both only gain entries, by atomic stores, so any number of threads search and fill them under a
 * shared lock. It is taken exclusively to change the root, or to forget everything at once.
 *
 * Mappings never change, so a group from an older root is still right about the members it has.
 * Only one that was reached from the current root can say that an ID is absent. */
#include "store/folder/finder.h"

#include "store/folder/node.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#define ARENA_BYTES (104 * MIB)
#define BRANCH_RESERVE (10 * MIB) /* leaves may not use up the last of it */

enum {
    CACHE_LINE = 64,
    BUCKET_SIZE = CACHE_LINE / sizeof(uint64_t),
    BUCKET_COUNT = 1 << 16,
    /* A full arena is kept until it has turned away many times what it holds. */
    REFUSALS_MAX = 32 * ARENA_BYTES / PAGE_BYTES,
    DENSE_LEAF_GROUPS = 32,
    RISING_RUN = 8
};

/* A place is an offset in the arena, or 0 for none. The zeros there read as an empty group. */
typedef _Atomic uint32_t shared_place;

struct cached_node {
    struct node node;
    shared_place children[];
};

struct cache {
    /* A group's hash above, its place below. A full bucket loses one at random. */
    _Atomic uint64_t index[BUCKET_COUNT][BUCKET_SIZE];
    char arena[ARENA_BYTES];
};

struct finder {
    const struct file *file;
    struct cache *cache;
    pthread_rwlock_t lock;
    struct root root;
    size_t current_from; /* what lies before this place came from older roots */
    shared_place top;
    atomic_size_t used, refusals;
};

/* One call's way through the tree. */
struct search {
    struct finder *finder;
    const struct mapping *end;
    char key[KEY_MAX_SIZE];  /* the last that it sought, unless `leaf` is NULL */
    const struct node *leaf; /* that covers it */
    size_t index;            /* of the entry there that is nearest */
    const char *group;       /* that has it, or NULL */
    const char *limit;       /* the key at which the next leaf begins; NULL after the last */
    struct link spare_link;
    size_t spare_level; /* HEIGHT_MAX while there is no spare */
    struct node spare;  /* the last page that it read */
};

/* ---- The cache ---- */

static void forget_all(struct finder *finder) {
    memset(finder->cache->index, 0, sizeof finder->cache->index);
    finder->used = finder->current_from = CACHE_LINE;
    finder->refusals = 0;
    finder->top = 0;
}

/* Returns its place, or 0 without room. */
static uint32_t keep_node(struct finder *finder, const struct node *node, size_t level) {
    size_t children = level ? node->count * sizeof(shared_place) : 0;
    size_t size = (sizeof *node + children + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    size_t place = finder->used;
    do {
        if (place + size > ARENA_BYTES - (level ? 0 : BRANCH_RESERVE)) {
            finder->refusals++;
            return 0;
        }
    } while (!atomic_compare_exchange_weak(&finder->used, &place, place + size));
    memset(mempcpy(finder->cache->arena + place, node, sizeof *node), 0, children);
    return (uint32_t)place;
}

static _Atomic uint64_t *bucket_of(const struct finder *finder, const struct address *address) {
    return finder->cache->index[address->hash % BUCKET_COUNT];
}

/* The slot that has the address's hash, or else the one to give it. */
static _Atomic uint64_t *slot_of(const struct finder *finder, const struct address *address) {
    _Atomic uint64_t *bucket = bucket_of(finder, address);
    size_t first = address->hash / BUCKET_COUNT % BUCKET_SIZE;
    for (size_t i = first; i < first + BUCKET_SIZE; i++) {
        uint64_t slot = bucket[i % BUCKET_SIZE];
        if (!slot || slot >> 32 == address->hash)
            return &bucket[i % BUCKET_SIZE];
    }
    return &bucket[first];
}

static void add_to_index(struct finder *finder, const struct address *address, const char *group) {
    uint64_t slot = (uint64_t)address->hash << 32 | (uint64_t)(group - finder->cache->arena);
    atomic_store_explicit(slot_of(finder, address), slot, memory_order_release);
}

/* A leaf with few groups is a dense one, whose other groups will probably be asked for too. */
static void index_if_dense(struct finder *finder, const struct node *leaf) {
    for (size_t i = 0; leaf->count <= DENSE_LEAF_GROUPS && i < leaf->count; i++) {
        struct mapping first = mapping_from_key(node_entry(leaf, i));
        struct address address = address_of(&first);
        add_to_index(finder, &address, node_entry(leaf, i));
    }
}

/* Gives the place of what may be each address's group. Each loop asks for what the next reads. */
static void consult_index(const struct finder *finder, const struct address *addresses,
                          size_t count, uint32_t *places) {
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(bucket_of(finder, &addresses[i]));
    for (size_t i = 0; i < count; i++) {
        uint64_t slot = *slot_of(finder, &addresses[i]);
        places[i] = slot >> 32 == addresses[i].hash ? (uint32_t)slot : 0;
        __builtin_prefetch(finder->cache->arena + places[i]);
    }
    for (size_t i = 0; i < count; i++)
        address_prefetch_uuid(&addresses[i], finder->cache->arena + places[i]);
}

/* ---- The tree ---- */

/* Rising IDs, as orders usually are, pass each leaf once, and would only crowd out the others. */
static bool begins_rising_run(const struct mapping *mapping, const struct mapping *end) {
    if (end - mapping < RISING_RUN)
        return false;
    for (size_t i = 1; i < RISING_RUN; i++)
        if (slice_compare(mapping_id(&mapping[i - 1]), mapping_id(&mapping[i])) > 0)
            return false;
    return true;
}

static bool read_spare(struct search *search, struct link link, size_t level, rekey_error *error) {
    if (level == search->spare_level && memcmp(&link, &search->spare_link, sizeof link) == 0)
        return true;
    search->spare_link = link;
    search->spare_level = level;
    return node_read(search->finder->file, link, level, &search->spare, error);
}

/* Sets `leaf` and `limit`. Under a branch that found no room, nothing is kept. */
OUT_OF_LINE static bool descend(struct search *search, const struct mapping *mapping,
                                rekey_error *error) {
    struct finder *finder = search->finder;
    struct link link = finder->root.tree;
    shared_place *known = &finder->top;
    search->limit = NULL;
    for (size_t level = finder->root.height;; level--) {
        uint32_t place = known ? *known : 0;
        if (!place) {
            if (!read_spare(search, link, level, error))
                return false;
            if (known && (level || !begins_rising_run(mapping, search->end)) &&
                (place = keep_node(finder, &search->spare, level)))
                *known = place;
            if (place && !level)
                index_if_dense(finder, (const struct node *)(finder->cache->arena + place));
        }
        struct cached_node *cached = (struct cached_node *)(finder->cache->arena + place);
        const struct node *node = place ? &cached->node : &search->spare;
        if (!level) {
            search->leaf = node;
            /* The limit may have been in the spare page. */
            search->limit = known ? search->limit : node_entry(node, 0);
            return true;
        }
        size_t index = node_search(node, search->key);
        if (index + 1 < node->count)
            search->limit = node_entry(node, index + 1);
        link = entry_link(node_entry(node, index));
        known = place ? &cached->children[index] : NULL;
    }
}

/* Sets `group`. Neighbouring IDs often share it, or have the next, or at least its leaf. */
static bool seek_group(struct search *search, const struct address *address, rekey_error *error) {
    const char *key = search->key;
    if (search->leaf && address_is_in(address, key))
        return true;
    address_write_key(address, search->key);
    bool in_last_leaf = search->leaf && key_compare(node_entry(search->leaf, 0), key) <= 0 &&
                        (!search->limit || key_compare(key, search->limit) < 0);
    if (!in_last_leaf && !descend(search, address->mapping, error))
        return false;
    bool is_next = in_last_leaf && ++search->index < search->leaf->count &&
                   address_is_in(address, node_entry(search->leaf, search->index));
    if (!is_next)
        search->index = node_search(search->leaf, key);
    const char *nearest = node_entry(search->leaf, search->index);
    search->group = address_is_in(address, nearest) ? nearest : NULL;
    if (search->group && search->leaf != &search->spare)
        add_to_index(search->finder, address, nearest);
    return true;
}

/* Under the shared lock. After a failure, `*next` is the mapping that met it. */
HOT_LOOP static bool search_all(struct search *search, struct mapping **next, rekey_error *error) {
    const struct finder *finder = search->finder;
    search->leaf = NULL;
    search->spare_level = HEIGHT_MAX;
    struct address addresses[ADDRESS_BATCH];
    for (size_t count; finder->root.tree.page &&
                       (count = addresses_fill(addresses, ADDRESS_BATCH, next, search->end));) {
        uint32_t places[ADDRESS_BATCH];
        consult_index(finder, addresses, count, places);
        for (size_t i = 0; i < count; i++) {
            const struct address *address = &addresses[i];
            const char *group = finder->cache->arena + places[i];
            bool decided = places[i] && address_is_in(address, group) &&
                           (address_settle(address, group) || places[i] >= finder->current_from);
            if (decided)
                continue;
            if (!seek_group(search, address, error)) {
                *next = address->mapping;
                return false;
            }
            address_settle(address, search->group);
        }
    }
    return true;
}

/* ---- The root ---- */

struct root finder_root(struct finder *finder) {
    pthread_rwlock_rdlock(&finder->lock);
    struct root root = finder->root;
    pthread_rwlock_unlock(&finder->lock);
    return root;
}

void finder_advance(struct finder *finder, const struct root *root) {
    pthread_rwlock_wrlock(&finder->lock);
    if (root->commit > finder->root.commit) {
        finder->root = *root;
        finder->top = 0;
        finder->current_from = finder->used;
        if (finder->used > ARENA_BYTES / 2)
            forget_all(finder);
    }
    pthread_rwlock_unlock(&finder->lock);
}

bool finder_refresh(struct finder *finder, struct root *root, rekey_error *error) {
    *root = finder_root(finder);
    uint64_t known = root->commit;
    if (!file_read_root(finder->file, root, error))
        return false;
    if (root->commit > known)
        finder_advance(finder, root);
    return true;
}

static void make_room_if_due(struct finder *finder) {
    if (finder->refusals < REFUSALS_MAX)
        return;
    pthread_rwlock_wrlock(&finder->lock);
    if (finder->refusals >= REFUSALS_MAX)
        forget_all(finder);
    pthread_rwlock_unlock(&finder->lock);
}

/* A page that fails may have been reused by a later commit, and then the search goes on in that. */
static bool find_from_root(struct finder *finder, struct mapping *mappings, size_t count,
                           struct root *first, rekey_error *error) {
    struct search search; /* not zeroed: it is large */
    search.finder = finder;
    search.end = mappings + count;
    make_room_if_due(finder);
    first->commit = 0;
    for (struct mapping *next = mappings;;) {
        pthread_rwlock_rdlock(&finder->lock);
        uint64_t searched = finder->root.commit;
        if (!first->commit)
            *first = finder->root;
        bool ok = search_all(&search, &next, error);
        pthread_rwlock_unlock(&finder->lock);
        struct root newest;
        if (ok || !finder_refresh(finder, &newest, error) || newest.commit == searched)
            return ok;
    }
}

/* Known IDs need no look at the file, so that comes second. */
bool finder_find(struct finder *finder, struct mapping *mappings, size_t count, bool refresh,
                 uint64_t *commit, rekey_error *error) {
    struct root root;
    bool ok = find_from_root(finder, mappings, count, &root, error);
    if (ok && refresh && !mappings_all_settled(mappings, count) &&
        !file_root_is_newest(finder->file, &root))
        ok = finder_refresh(finder, &root, error) &&
             find_from_root(finder, mappings, count, &root, error);
    *commit = root.commit;
    return ok;
}

bool finder_create(const struct file *file, struct finder **created, rekey_error *error) {
    struct finder *finder = malloc(sizeof *finder);
    if (!finder)
        return FAIL_MEMORY(error);
    /* It takes memory only as it fills. */
    struct cache *cache =
        mmap(NULL, sizeof *cache, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *finder = (struct finder){.file = file,
                              .cache = cache == MAP_FAILED ? NULL : cache,
                              .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                              .used = CACHE_LINE};
    if (!(finder->cache ? file_read_root(file, &finder->root, error) : FAIL_MEMORY(error))) {
        finder_free(finder);
        return false;
    }
    prefer_huge_pages(cache, sizeof *cache);
    *created = finder;
    return true;
}

void finder_free(struct finder *finder) {
    if (finder && finder->cache)
        munmap(finder->cache, sizeof *finder->cache);
    free(finder);
}
