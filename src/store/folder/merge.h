/* Adds groups to the tree. */
#pragma once

#include "base/sort.h"
#include "store/folder/transaction.h"

/* Groups in the order of their keys, none of whose members the tree has. */
struct sorted_groups {
    const char *bytes;
    const struct sort_item *next, *end;
};

/* Takes groups until they run out, or until the transaction has released so many pages that it
 * should be committed, for the next to reuse them. */
MUST_USE bool merge_groups(struct transaction *transaction, struct sorted_groups *groups,
                           const struct stop *stop, rekey_error *error);
