/* The orders of one user, or as many of them as memory allows, held against what the table has. It
 * knows what is left to write, and the transaction that writes the next of it. */
#pragma once

#include "commands/orders/loading.h"

struct order {
    struct entry entry;
    enum {
        ORDER_ABSENT, /* from this user, and nothing is known of its owner */
        ORDER_CLAIMING,
        ORDER_ASKING, /* for its owner */
        ORDER_CLAIMED,
        ORDER_FOREIGN, /* another user is its owner */
        ORDER_MOVING,  /* that is the former user, who has been read */
        ORDER_SAME,
        ORDER_DIFFERENT,
        ORDER_SETTLED
    } state;
    enum load_result
        result; /* if it is found the same: RESULT_UNCHANGED, unless a lost write did that */
    bool was_claimed;

    struct buffer owner;      /* of a foreign or moving order */
    struct buffer stored_key; /* of the copy to delete, if there is one */
    size_t stored_size;
    struct buffer difference;
};

/* The unsettled orders in a range. */
struct transaction {
    size_t first, end;
    struct counters_change user, former;
    uint64_t write_units;
};

/* Start from zeros, fill `records` with entries, and call user_orders_index(). */
struct user_orders {
    struct loading *loading;
    struct buffer records;
    struct slice user;
    struct order *orders; /* by ID */
    size_t count;

    struct counters counters; /* as last read or written */
    int64_t moves_at_claims;
    VECTOR(int64_t) times_without_id; /* of stored orders whose writers put no ID in the key */
    struct slice former;              /* the user from whom orders are moving, or empty */
    struct counters former_counters;
    struct transaction transaction;
};

MUST_USE bool user_orders_index(struct user_orders *self, struct loading *loading,
                                rekey_error *error);

/* ---- Reading: forget, show it each item, then judge ---- */

void user_orders_forget(struct user_orders *self);

/* Forgets only the former user, and chooses the next. False if no order is foreign. */
bool user_orders_choose_former(struct user_orders *self);

/* An item_visitor, for the items of the former user if there is one. */
MUST_USE bool user_orders_see_item(void *self, const json_t *item, rekey_error *error);

/* Settles every order that is not to be written. */
MUST_USE bool user_orders_judge(struct user_orders *self, rekey_error *error);

/* ---- Writing ---- */

/* Chooses the next transaction: at least one order, and more within the limit. False if there is
 * none to write. */
bool user_orders_plan(struct user_orders *self, uint64_t write_units_max);

/* Appends its actions as a JSON list. */
void user_orders_write_actions(const struct user_orders *self, struct buffer *body);

MUST_USE bool user_orders_committed(struct user_orders *self, rekey_error *error);

/* It was refused, and is to be planned again. If `repeated`, an earlier attempt may have been
 * committed. */
void user_orders_refused(struct user_orders *self, bool repeated);

void user_orders_free(struct user_orders *self);
