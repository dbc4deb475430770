/* Adds groups to the tree. */
#pragma once

#include "base/sort.h"
#include "store/folder/transaction.h"

/* Groups in the order of their keys. */
struct sorted_run {
    const char *bytes;
    const struct sort_item *next, *end;
};

/* Runs with no key in common, and no member that the tree has. */
struct sorted_groups {
    struct sorted_run *runs; /* by their next groups, the lowest last */
    size_t count;
};

/* The run must not be empty, and `runs` must have room for it. */
void sorted_groups_add(struct sorted_groups *groups, struct sorted_run run);

/* Takes groups until they run out, or until the transaction has released so many pages that it
 * should be committed, for the next to reuse them. */
MUST_USE bool merge_groups(struct transaction *transaction, struct sorted_groups *groups,
                           const struct stop *stop, rekey_error *error);
