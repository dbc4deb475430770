/* What every write to a user's orders demands to be as it was read: the count of the orders, and
 * the count of the times that one was taken away. Together they never return to an earlier state.
 *
 * Functions that build JSON give NULL without memory. */
#pragma once

#include "commands/orders/layout.h"

#define MOVES_COUNT "rekey_moves"

/* A zeroed account is that of a user who does not exist. */
struct account {
    bool exists;
    json_t *count; /* owned; the attribute, whatever it holds, or NULL */
    int64_t moves; /* 0 if there is no such attribute */
    size_t size;   /* of the user's item */
};

/* `item` is a USERINFO. */
void account_read(struct account *account, const json_t *item);

/* Leaves it zeroed. */
void account_clear(struct account *account);

/* Reads a count's attribute. NULL counts as 0. False if it is no whole number. */
MUST_USE bool count_from(const json_t *attribute, int64_t *count);

/* Makes a write depend on the account, which exists. Consumes `write` and gives it back. */
json_t *account_demand(const struct account *account, json_t *write);

/* The update that sets the count. */
json_t *account_set_count(const struct dynamodb *client, struct slice user,
                          const struct account *account, int64_t count);

struct account_change {
    int64_t orders; /* more, or fewer */
    bool is_move;   /* an order, or only the claim to one, goes to another user */
};

/* The change as an action of a transaction. Of a user who does not exist, it demands only that. */
json_t *account_action(const struct dynamodb *client, struct slice user,
                       const struct account *account, struct account_change change);

/* Once that action is committed. */
MUST_USE bool account_apply(struct account *account, struct account_change change,
                            rekey_error *error);
