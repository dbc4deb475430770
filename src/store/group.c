#include "store/group.h"

#include "base/text.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The number that an ending's last two bytes spell, or -1. */
static int final_digits(uint64_t ending) {
    char tens = (char)(ending >> 8), units = (char)ending;
    return is_digit(tens) && is_digit(units) ? (tens - '0') * 10 + units - '0' : -1;
}

static uint64_t with_final_digits(uint64_t ending, unsigned number) {
    return ending >> 16 << 16 | ('0' + number / 10) << 8 | ('0' + number % 10);
}

/* Only the last two bytes can differ from those that stand there. */
static void end_key_with(uint64_t ending, char *key, size_t size) {
    if (size < KEY_HEAD_SIZE + 2)
        return;
    key[size - 2] = (char)(ending >> 8);
    key[size - 1] = (char)ending;
}

struct mapping group_mapping(const char *group, unsigned member, char *room) {
    size_t size = key_size(group);
    struct mapping mapping = mapping_from_key(group); /* reading the fresh copy would stall */
    uint64_t ending = ending_of(mapping_id(&mapping));
    mapping.id = (char *)memcpy(room, group, size) + KEY_HEAD_SIZE;
    if (member)
        end_key_with(with_final_digits(ending, (unsigned)final_digits(ending) + member), room,
                     size);
    memcpy(&mapping.uuid, group + group_offset_of(group, member), sizeof mapping.uuid);
    mapping.state = MAPPING_FOUND;
    return mapping;
}

static uint32_t mix(uint64_t bits) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    bits *= golden_ratio;
    return (uint32_t)((bits ^ bits >> 32) * golden_ratio >> 32);
}

struct address address_of(struct mapping *mapping) {
    uint64_t ending = ending_of(mapping_id(mapping));
    int number = final_digits(ending);
    unsigned member = number < 0 ? 0 : (unsigned)number % GROUP_SPAN;
    ending = number < 0 ? ending : with_final_digits(ending, (unsigned)number - member);
    size_t before = beginning_size(mapping->id_size);
    uint64_t rest =
        (before ? XXH3_64bits(mapping->id, before) : 0) + ((uint64_t)mapping->kind << 48);
    return (struct address){mapping, ending, mix(ending + rest), (uint8_t)member};
}

size_t address_write_key(const struct address *address, char *room) {
    size_t size = mapping_key(address->mapping, room).size;
    end_key_with(address->ending, room, size);
    return size;
}

HOT_LOOP size_t addresses_fill(struct address *addresses, size_t room, struct mapping **next,
                               const struct mapping *end) {
    size_t count = 0;
    struct mapping *mapping = *next;
    for (; mapping < end && count < room; mapping++)
        if (!mapping_settled(mapping))
            addresses[count++] = address_of(mapping);
    *next = mapping;
    return count;
}
