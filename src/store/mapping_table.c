#include "store/mapping_table.h"

#include <stdlib.h>

enum {
    FEW_MEMBERS = 4 /* a group has room for one, for a few, or for all */
};

static char *group_at(const struct mapping_table *table, uint64_t slot) {
    return table->records.data + (uint32_t)slot;
}

static size_t room_of(const char *group) {
    return (uint8_t)group[-1];
}

/* Each loop asks for what the next reads. */
__attribute__((always_inline)) static inline void
prefetch(const struct mapping_table *table, const struct address *addresses, size_t count) {
    if (!table->group_count)
        return;
    size_t mask = table->slot_count - 1;
    const char *groups[ADDRESS_BATCH];
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&table->slots[addresses[i].hash & mask]);
    for (size_t i = 0; i < count; i++) {
        uint64_t slot = table->slots[addresses[i].hash & mask];
        uint32_t place = slot >> 32 == addresses[i].hash ? (uint32_t)slot : 0;
        groups[i] = group_at(table, place ? place : table->newest);
        __builtin_prefetch(groups[i]);
    }
    for (size_t i = 0; i < count; i++)
        address_prefetch_uuid(&addresses[i], groups[i]);
}

/* The slot of the address's group, or the free one where it would go. */
static inline uint64_t *slot_of(const struct mapping_table *table, const struct address *address) {
    size_t mask = table->slot_count - 1, i = address->hash & mask;
    while (table->slots[i] && !(table->slots[i] >> 32 == address->hash &&
                                address_is_in(address, group_at(table, table->slots[i]))))
        i = (i + 1) & mask;
    return &table->slots[i];
}

bool mapping_table_find(const struct mapping_table *table, const struct address *address) {
    uint64_t slot = table->group_count ? *slot_of(table, address) : 0;
    return slot && address_settle(address, group_at(table, slot));
}

HOT_LOOP void mapping_table_find_all(const struct mapping_table *table,
                                     const struct address *addresses, size_t count) {
    for (size_t i = 0; table->group_count && i < count; i++) {
        if (i % ADDRESS_BATCH == 0)
            prefetch(table, addresses + i, size_min(count - i, ADDRESS_BATCH));
        mapping_table_find(table, &addresses[i]);
    }
}

static void move_slots(struct mapping_table *table, uint64_t *slots, size_t slot_count) {
    for (size_t from = 0; from < table->slot_count; from++) {
        if (!table->slots[from])
            continue;
        size_t to = table->slots[from] >> 32 & (slot_count - 1);
        while (slots[to])
            to = (to + 1) & (slot_count - 1);
        slots[to] = table->slots[from];
    }
    free(table->slots);
    table->slots = slots;
    table->slot_count = slot_count;
}

OUT_OF_LINE static bool add_slots(struct mapping_table *table) {
    size_t slot_count = size_max(table->slot_count * 2, 64);
    uint64_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;
    prefer_huge_pages(slots, slot_count * sizeof *slots);
    move_slots(table, slots, slot_count);
    return true;
}

/* Gives the address's group a new record, with more room. One that is left behind has no members.
 * Where the last group has filled up, this one probably will. */
static bool add_record(struct mapping_table *table, const struct address *address, uint64_t *slot) {
    size_t had = *slot ? room_of(group_at(table, *slot)) : 0;
    bool dense =
        table->newest && count_bits(group_members(group_at(table, table->newest))) > FEW_MEMBERS;
    size_t room = dense || had == FEW_MEMBERS ? GROUP_SPAN : had ? FEW_MEMBERS : 1;
    size_t place = table->records.size + 1, capacity = table->records.capacity;
    if (!buffer_extend(&table->records,
                       1 + group_offset(KEY_HEAD_SIZE + (size_t)address->mapping->id_size, room)))
        return false;
    if (table->records.capacity != capacity)
        prefer_huge_pages(table->records.data, table->records.capacity);

    char *group = group_at(table, place);
    group[-1] = (char)room;
    if (*slot) {
        memcpy(group, group_at(table, *slot), group_size(group_at(table, *slot)));
        group_set_members(group_at(table, *slot), 0);
    } else {
        address_write_key(address, group);
        group_set_members(group, 0);
        table->falls += table->newest && key_compare(group, group_at(table, table->newest)) < 0;
        table->group_count++;
    }
    if (!*slot || (uint32_t)*slot == table->newest)
        table->newest = (uint32_t)place;
    *slot = (uint64_t)address->hash << 32 | place;
    return true;
}

bool mapping_table_claim(struct mapping_table *table, const struct address *address,
                         rekey_error *error) {
    if (!table->borrowed && table->group_count * 3 >= table->slot_count * 2 && !add_slots(table))
        return FAIL_MEMORY(error);
    uint64_t *slot = slot_of(table, address);
    const char *group = *slot ? group_at(table, *slot) : NULL;
    if (address_settle(address, group))
        return true;
    bool has_room = group && count_bits(group_members(group)) < room_of(group);
    if (!has_room && !add_record(table, address, slot))
        return FAIL_MEMORY(error);
    group_insert(group_at(table, *slot), address->member, &address->mapping->uuid);
    address->mapping->state = MAPPING_CREATED;
    table->mapping_count++;
    return true;
}

HOT_LOOP bool mapping_table_claim_all(struct mapping_table *table, const struct address *addresses,
                                      size_t count, rekey_error *error) {
    for (size_t i = 0; i < count; i++) {
        if (i % ADDRESS_BATCH == 0)
            prefetch(table, addresses + i, size_min(count - i, ADDRESS_BATCH));
        if (!mapping_settled(addresses[i].mapping) &&
            !mapping_table_claim(table, &addresses[i], error))
            return false;
    }
    return true;
}

size_t mapping_table_bytes(const struct mapping_table *table) {
    return table->records.size + table->slot_count * sizeof *table->slots;
}

void mapping_table_list(const struct mapping_table *table, struct sort_item *items) {
    for (size_t place = 1; place < table->records.size;) {
        const char *group = group_at(table, place);
        size_t size = key_size(group);
        if (group_members(group))
            *items++ = (struct sort_item){.offset = (uint32_t)place, .size = (uint32_t)size};
        place += group_offset(size, room_of(group)) + 1;
    }
}

void mapping_table_move(struct mapping_table *table, uint64_t *slots, size_t slot_count,
                        struct buffer records) {
    buffer_append_slice(&records, buffer_slice(&table->records));
    buffer_free(&table->records);
    table->records = records;
    move_slots(table, slots, slot_count);
    table->borrowed = true;
}

void mapping_table_free(struct mapping_table *table) {
    if (!table->borrowed) {
        buffer_free(&table->records);
        free(table->slots);
    }
    *table = (struct mapping_table){0};
}
