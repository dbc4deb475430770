/* A hash table of mappings, in groups, which only grows until it is freed. A zeroed table is empty.
 * Not thread-safe. */
#pragma once

#include "base/sort.h"
#include "store/group.h"

struct mapping_table {
    struct buffer records; /* each a byte that counts its room for UUIDs, and then a group */
    uint64_t *slots;       /* the group's hash above, its place in `records` below; 0 if free */
    size_t slot_count;     /* a power of two */
    size_t group_count, mapping_count;
    uint32_t newest; /* the place of the group that was begun last */
    size_t falls;    /* how many groups were begun below the one before */
    bool borrowed;   /* its memory is the caller's, and cannot grow */
};

/* Makes the mapping MAPPING_FOUND if the table has it. */
bool mapping_table_find(const struct mapping_table *table, const struct address *address);

/* The same, but if the table lacks the mapping, adds it and makes it MAPPING_CREATED. */
MUST_USE bool mapping_table_claim(struct mapping_table *table, const struct address *address,
                                  rekey_error *error);

/* Those two for many at once, which is faster. The second passes over settled mappings. */
void mapping_table_find_all(const struct mapping_table *table, const struct address *addresses,
                            size_t count);
MUST_USE bool mapping_table_claim_all(struct mapping_table *table, const struct address *addresses,
                                      size_t count, rekey_error *error);

/* The memory that the entries take up, which callers keep far below 4 GiB. */
size_t mapping_table_bytes(const struct mapping_table *table);

/* Fills in an item for each group: the place of its key in `records`. */
void mapping_table_list(const struct mapping_table *table, struct sort_item *items);

/* Moves the entries into zeroed memory of the caller's, who must not add more than fits. */
void mapping_table_move(struct mapping_table *table, uint64_t *slots, size_t slot_count,
                        struct buffer records);

/* Leaves it empty and usable. */
void mapping_table_free(struct mapping_table *table);
