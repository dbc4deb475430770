/* Any number of mappings, from a store or a file, sorted in bounded memory so that those with the
 * same ID, or the same UUID, come together. Add them all, then take them out. Not thread-safe. */
#pragma once

#include "commands/stores.h"
#include "io/sorter.h"
#include "run/findings.h"

enum list_order {
    BY_ID,
    BY_UUID
};

enum {
    IN_STORE = 0 /* in place of a line, so the store's mapping is the first of its group */
};

struct listed {
    struct mapping mapping;
    uint64_t line;
};

struct mapping_list {
    enum list_order order;
    struct sorter *sorter;
    uint64_t count;

    /* Set by mapping_list_next(). Within a group, lines rise. */
    struct listed current, first;
    bool starts_group, ended;
    char first_id[ID_MAX_BYTES];
};

MUST_USE bool mapping_list_start(struct mapping_list *list, enum list_order order,
                                 const struct run *run, rekey_error *error);

MUST_USE bool mapping_list_add(struct mapping_list *list, const struct listed *listed,
                               rekey_error *error);

/* Adds the whole store to each of the lists, in one scan. What is no mapping becomes a finding. */
MUST_USE bool mapping_lists_add_store(struct mapping_list *lists, size_t count,
                                      struct rekey_store *store, struct findings *findings,
                                      rekey_error *error);

/* False at the end and on failure; `ended` tells which. */
MUST_USE bool mapping_list_next(struct mapping_list *list, rekey_error *error);

/* Accepts one that is zeroed, or freed already. */
void mapping_list_free(struct mapping_list *list);

static inline bool mappings_share_id(const struct mapping *a, const struct mapping *b) {
    return a->kind == b->kind && slice_equal(mapping_id(a), mapping_id(b));
}
