/* From any number of UUIDs back to their IDs, with one scan of the store. Ask them all, join, and
 * then take the answers in the same order; any may be passed over. Not thread-safe. */
#pragma once

#include "store/store.h"

struct reversal;

struct reversal_answer {
    unsigned count; /* of the IDs that have the UUID; above 1 only in a faulty store */
    uint16_t kind;
    struct slice id; /* valid until the next answer */
};

MUST_USE bool reversal_create(const struct runtime *runtime, struct reversal **reversal,
                              rekey_error *error);

MUST_USE bool reversal_ask(struct reversal *reversal, const struct uuid *uuid, rekey_error *error);

/* Counts the store's items that are no mappings into `bad_items`. */
MUST_USE bool reversal_join(struct reversal *reversal, struct rekey_store *store,
                            uint64_t *bad_items, rekey_error *error);

/* Fails for a UUID that was not asked. */
MUST_USE bool reversal_answer(struct reversal *reversal, const struct uuid *uuid,
                              struct reversal_answer *answer, rekey_error *error);

/* Accepts NULL. */
void reversal_free(struct reversal *reversal);
