/* One legacy ID on its way to or from a store. */
#pragma once

#include "base/uuid.h"
#include "ids/rules.h"
#include "store/settings.h"

#include <endian.h>

enum mapping_state {
    MAPPING_UNKNOWN,  /* no UUID yet; after a lookup, the store has none */
    MAPPING_PROPOSED, /* `uuid` is a candidate */
    MAPPING_FOUND,    /* `uuid` was there already */
    MAPPING_CREATED   /* the candidate won */
};

struct mapping {
    const char *id; /* borrowed; as id_from_cell() spells it */
    uint16_t id_size;
    uint16_t kind;    /* the kind's number */
    uint8_t state;    /* an enum mapping_state */
    bool provisional; /* the UUID may not be shown before store_sync() */
    struct uuid uuid;
};

static inline struct mapping mapping_of(const struct kind *kind, struct slice id) {
    return (struct mapping){.id = id.data, .id_size = (uint16_t)id.size, .kind = kind->number};
}

static inline struct slice mapping_id(const struct mapping *mapping) {
    return (struct slice){mapping->id, mapping->id_size};
}

static inline bool mapping_settled(const struct mapping *mapping) {
    return mapping->state >= MAPPING_FOUND;
}

/* Whether an ID from outside is as the kind's rule, and its scope, would spell it. */
bool key_is_spelt(const struct kind *kind, struct slice id);

bool mappings_all_settled(const struct mapping *mappings, size_t count);

/* Gives each MAPPING_UNKNOWN a random candidate. */
MUST_USE bool mappings_propose(struct mapping *mappings, size_t count, uuid_source *source,
                               rekey_error *error);

/* A key is the complement of the kind's number and the ID's length, two big-endian bytes each, then
 * the ID. A folder store keeps these on disk. With the length first, integers sort by value, so a
 * night's new orders lie together. */
enum {
    KEY_HEAD_SIZE = 4,
    KEY_MAX_SIZE = KEY_HEAD_SIZE + ID_MAX_BYTES
};

/* Writes the key into `room`, which holds KEY_HEAD_SIZE + id_size bytes, and returns it. */
static inline struct slice mapping_key(const struct mapping *mapping, char *room) {
    room[0] = (char)~(mapping->kind >> 8);
    room[1] = (char)~mapping->kind;
    room[2] = (char)(mapping->id_size >> 8);
    room[3] = (char)mapping->id_size;
    memcpy(room + KEY_HEAD_SIZE, mapping->id, mapping->id_size);
    return (struct slice){room, KEY_HEAD_SIZE + (size_t)mapping->id_size};
}

/* The reverse, for bytes that start with a key. The result borrows them. */
static inline struct mapping mapping_from_key(const char *key) {
    const uint8_t *head = (const uint8_t *)key;
    return (struct mapping){.id = key + KEY_HEAD_SIZE,
                            .id_size = (uint16_t)(head[2] << 8 | head[3]),
                            .kind = (uint16_t) ~(head[0] << 8 | head[1])};
}

static inline size_t key_size(const char *key) {
    return KEY_HEAD_SIZE + (size_t)mapping_from_key(key).id_size;
}

/* Up to eight bytes as a big-endian number. Some are read twice, so that it takes few branches. */
static inline uint64_t bytes_as_number(const char *bytes, size_t size) {
    uint32_t first, last;
    if (size < sizeof first) {
        uint64_t number = 0;
        for (size_t i = 0; i < size; i++)
            number = number << 8 | (uint8_t)bytes[i];
        return number;
    }
    memcpy(&first, bytes, sizeof first);
    memcpy(&last, bytes + size - sizeof last, sizeof last);
    return (uint64_t)be32toh(first) << 8 * (size - sizeof first) | be32toh(last);
}

/* memcmp(), whose call would cost more than the rest of a lookup. */
static inline int bytes_compare(const char *a, const char *b, size_t size) {
    for (; size > 8 && memcmp(a, b, 8) == 0; size -= 8)
        a += 8, b += 8;
    uint64_t left = bytes_as_number(a, size_min(size, 8));
    uint64_t right = bytes_as_number(b, size_min(size, 8));
    return (left > right) - (left < right);
}

/* Keys of different sizes differ within their heads. */
static inline int key_compare(const char *a, const char *b) {
    return bytes_compare(a, b, size_min(key_size(a), key_size(b)));
}
