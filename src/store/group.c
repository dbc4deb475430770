#include "store/group.h"

#include "base/text.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The number that its last two bytes spell, or -1. */
static int final_digits(struct slice id) {
    const char *end = id.data + id.size;
    bool both = id.size >= 2 && is_digit(end[-2]) && is_digit(end[-1]);
    return both ? (end[-2] - '0') * 10 + end[-1] - '0' : -1;
}

static void write_digits(unsigned number, char *digits) {
    digits[0] = (char)('0' + number / 10);
    digits[1] = (char)('0' + number % 10);
}

void group_insert(char *group, unsigned member, const void *uuid) {
    size_t offset = group_offset_of(group, member);
    uint32_t members = group_members(group);
    if (members >> member)
        memmove(group + offset + sizeof(struct uuid), group + offset, group_size(group) - offset);
    memcpy(group + offset, uuid, sizeof(struct uuid));
    group_set_members(group, members | 1U << member);
}

struct mapping group_mapping(const char *group, unsigned member, char *room) {
    size_t size = key_size(group);
    struct mapping mapping = mapping_from_key(group); /* reading the fresh copy would stall */
    int first = final_digits(mapping_id(&mapping));
    mapping.id = (char *)memcpy(room, group, size) + KEY_HEAD_SIZE;
    if (first >= 0)
        write_digits((unsigned)first + member, room + size - 2);
    memcpy(&mapping.uuid, group + group_offset_of(group, member), sizeof mapping.uuid);
    mapping.state = MAPPING_FOUND;
    return mapping;
}

static inline void locate(struct mapping *mapping, struct address *address) {
    *address = (struct address){mapping, .stem_size = mapping->id_size};
    uint64_t seed = mapping->kind;
    int number = final_digits(mapping_id(mapping));
    if (number >= 0) {
        address->member = (uint8_t)((unsigned)number % GROUP_SPAN);
        address->stem_size -= 2;
        write_digits((unsigned)number - address->member, address->digits);
        seed += ((uint64_t)number - address->member + 1) << 16;
    }
    /* Not as XXH3's seed, which for a short input merely changes some of its bytes. */
    uint64_t hash = XXH3_64bits(mapping->id, address->stem_size) + seed;
    address->hash = (uint32_t)(hash * 0x9e3779b97f4a7c15 >> 32);
}

struct address address_of(struct mapping *mapping) {
    struct address address;
    locate(mapping, &address);
    return address;
}

size_t address_write_key(const struct address *address, char *room) {
    size_t size = mapping_key(address->mapping, room).size;
    if (address->stem_size < address->mapping->id_size)
        memcpy(room + size - sizeof address->digits, address->digits, sizeof address->digits);
    return size;
}

bool address_batch_fill(struct address_batch *batch, struct mapping **next,
                        const struct mapping *end) {
    size_t count = 0;
    struct mapping *mapping = *next;
    for (; mapping < end && count < COUNT_OF(batch->items); mapping++)
        if (!mapping_settled(mapping))
            locate(mapping, &batch->items[count++]);
    *next = mapping;
    batch->count = count;
    return count > 0;
}
