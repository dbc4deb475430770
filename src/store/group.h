/* The mappings of neighbouring IDs, packed together, as they are both in memory and on disk.
 *
 * IDs that differ only in two final digits, within the same 25, form a group: SO71750 to SO71774.
 * Any other ID is a group by itself. A group is the key of its lowest possible member, 32 bits that
 * say which members it has, and their UUIDs in order. */
#pragma once

#include "store/mapping.h"

enum {
    GROUP_SPAN = 25, /* a page holds nine or ten, with little left over */
    GROUP_MAX_SIZE = KEY_MAX_SIZE + sizeof(uint32_t) + GROUP_SPAN * sizeof(struct uuid)
};

/* The compiler's own is a call, on processors that need not have the instruction. */
static inline size_t members_count(uint32_t members) {
    members -= members >> 1 & 0x55555555;
    members = (members & 0x33333333) + (members >> 2 & 0x33333333);
    return ((members + (members >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

static inline uint32_t group_members(const char *group) {
    uint32_t members;
    memcpy(&members, group + key_size(group), sizeof members);
    return members;
}

static inline void group_set_members(char *group, uint32_t members) {
    memcpy(group + key_size(group), &members, sizeof members);
}

/* Where a group's UUID number `rank` starts. */
static inline size_t group_offset(size_t key_size, size_t rank) {
    return key_size + sizeof(uint32_t) + rank * sizeof(struct uuid);
}

static inline size_t group_size(const char *group) {
    return group_offset(key_size(group), members_count(group_members(group)));
}

/* Where a member's UUID starts, or would. */
static inline size_t group_offset_of(const char *group, unsigned member) {
    return group_offset(key_size(group),
                        members_count(group_members(group) & ((1U << member) - 1)));
}

static inline bool group_has(const char *group, unsigned member) {
    return group_members(group) >> member & 1;
}

/* Adds a member that it lacks. There must be room after it. */
void group_insert(char *group, unsigned member, const void *uuid);

/* A member that it has. The mapping's ID is written into `room`, of KEY_MAX_SIZE bytes. */
struct mapping group_mapping(const char *group, unsigned member, char *room);

/* Where a mapping belongs. */
struct address {
    struct mapping *mapping;
    uint32_t hash;      /* of the group's key */
    uint16_t stem_size; /* how much of the ID is in that key as it stands */
    char digits[2];     /* the rest of the key, if there is any */
    uint8_t member;
};

struct address address_of(struct mapping *mapping);

/* Writes the group's key into `room`, and returns its size. */
size_t address_write_key(const struct address *address, char *room);

static inline bool address_is_in(const struct address *address, const char *group) {
    const struct mapping *mapping = address->mapping;
    struct mapping first = mapping_from_key(group);
    return first.kind == mapping->kind && first.id_size == mapping->id_size &&
           bytes_compare(first.id, mapping->id, address->stem_size) == 0 &&
           (address->stem_size == first.id_size ||
            memcmp(first.id + address->stem_size, address->digits, sizeof address->digits) == 0);
}

/* Makes the mapping MAPPING_FOUND if its group, which may be NULL, has it. */
static inline bool address_settle(const struct address *address, const char *group) {
    if (!group || !group_has(group, address->member))
        return false;
    memcpy(&address->mapping->uuid, group + group_offset_of(group, address->member),
           sizeof(struct uuid));
    address->mapping->state = MAPPING_FOUND;
    return true;
}

/* Looking some mappings up together lets their cache misses overlap. */
struct address_batch {
    size_t count;
    struct address items[32];
};

/* Fills the batch with unsettled mappings from `*next` on. False if none are left. */
bool address_batch_fill(struct address_batch *batch, struct mapping **next,
                        const struct mapping *end);
