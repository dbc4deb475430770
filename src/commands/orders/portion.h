/* A portion is the orders of one user, or as many of them as memory allows, held against what the
 * table has. It knows what is left to write, and the transaction that writes the next of it. */
#pragma once

#include "commands/orders/loading.h"

struct placement {
    struct entry entry;
    enum {
        ORDER_ABSENT,
        ORDER_SAME,
        ORDER_DIFFERENT,
        ORDER_SETTLED
    } state;
    enum fate fate; /* if it is found the same: FATE_UNCHANGED, unless a lost write did that */

    /* Of ORDER_DIFFERENT. */
    json_t *stored_key; /* NULL if the key is the same */
    size_t stored_size;
    struct buffer difference;
};

/* Start from zeros, fill `records` with entries, and call portion_index(). */
struct portion {
    struct loading *loading;
    struct buffer records;
    struct slice user;
    struct placement *orders; /* by ID */
    size_t count;

    /* The user, as last read or written. */
    bool user_exists;
    json_t *orders_count;
    size_t user_size;

    /* The current transaction has the unsettled orders in this range. */
    size_t first, end;
    size_t new_orders;
    uint64_t write_units;
};

MUST_USE bool portion_index(struct portion *portion, struct loading *loading, rekey_error *error);

/* ---- Reading: forget, show it each item, then judge ---- */

void portion_forget(struct portion *portion);

/* An item_visitor, whose context is the portion. */
MUST_USE bool portion_see_item(void *context, const json_t *item, rekey_error *error);

/* Settles every order that is not to be written. */
MUST_USE bool portion_judge(struct portion *portion, rekey_error *error);

/* ---- Writing ---- */

/* Chooses the orders of the next transaction. False if none is left. */
bool portion_plan(struct portion *portion);

/* The TransactItems for them; NULL without memory. */
json_t *portion_actions(const struct portion *portion);

MUST_USE bool portion_committed(struct portion *portion, rekey_error *error);

/* The transaction was cancelled, but an earlier attempt at it may have been committed. */
void portion_may_have_committed(struct portion *portion);

void portion_free(struct portion *portion);
