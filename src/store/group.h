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
    return group_offset(key_size(group), count_bits(group_members(group)));
}

/* Where a member's UUID starts, or would. */
static inline size_t group_offset_of(const char *group, unsigned member) {
    return group_offset(key_size(group), count_bits(group_members(group) & ((1U << member) - 1)));
}

static inline bool group_has(const char *group, unsigned member) {
    return group_members(group) >> member & 1;
}

/* Adds a member that it lacks. There must be room after it. */
static inline void group_insert(char *group, unsigned member, const void *uuid) {
    size_t offset = group_offset_of(group, member);
    uint32_t members = group_members(group);
    if (members >> member)
        memmove(group + offset + sizeof(struct uuid), group + offset, group_size(group) - offset);
    memcpy(group + offset, uuid, sizeof(struct uuid));
    group_set_members(group, members | 1U << member);
}

/* A member that it has. The mapping's ID is written into `room`, of KEY_MAX_SIZE bytes. */
struct mapping group_mapping(const char *group, unsigned member, char *room);

/* Where a mapping belongs. */
struct address {
    struct mapping *mapping;
    uint64_t ending; /* the last eight bytes of the ID in its group's key, as a number */
    uint32_t hash;   /* of that key */
    uint8_t member;
};

struct address address_of(struct mapping *mapping);

/* Writes the group's key into `room`, and returns its size. */
size_t address_write_key(const struct address *address, char *room);

/* How much of an ID comes before its ending. */
static inline size_t beginning_size(size_t id_size) {
    return id_size - size_min(id_size, sizeof(uint64_t));
}

static inline uint64_t ending_of(struct slice id) {
    size_t before = beginning_size(id.size);
    return bytes_as_number(id.data + before, id.size - before);
}

static inline bool address_is_in(const struct address *address, const char *group) {
    const struct mapping *mapping = address->mapping;
    struct mapping first = mapping_from_key(group);
    return first.kind == mapping->kind && first.id_size == mapping->id_size &&
           ending_of(mapping_id(&first)) == address->ending &&
           bytes_compare(first.id, mapping->id, beginning_size(first.id_size)) == 0;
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

/* Looking this many up together lets their cache misses overlap. */
enum {
    ADDRESS_BATCH = 32
};

/* Gives the addresses of up to `room` unsettled mappings from `*next` on, and moves that on. */
size_t addresses_fill(struct address *addresses, size_t room, struct mapping **next,
                      const struct mapping *end);

/* For a group that may be the address's. As a call, GCC would drop it for having no effect. */
__attribute__((always_inline)) static inline void
address_prefetch_uuid(const struct address *address, const char *group) {
    const char *uuid = group + group_offset_of(group, address->member);
    __builtin_prefetch(uuid);
    __builtin_prefetch(uuid + sizeof(struct uuid) - 1);
}
