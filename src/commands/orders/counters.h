/* What every write to a user's orders demands to be as it was read: the count of the orders, and
 * the count of the times that one was taken away. Together they never return to an earlier state.
 *
 * Functions that build JSON give NULL without memory. */
#pragma once

#include "commands/orders/layout.h"

#define MOVES_COUNT "rekey_moves"

/* Zeroed counters are those of a user who does not exist. */
struct counters {
    bool exists;
    json_t *count; /* owned; the attribute, whatever it holds, or NULL */
    int64_t moves; /* 0 if there is no such attribute */
    size_t size;   /* of the user's item */
};

/* `item` is a USERINFO. */
void counters_read(struct counters *counters, const json_t *item);

/* Leaves it zeroed. */
void counters_clear(struct counters *counters);

/* Reads a count's attribute. NULL counts as 0. False if it is no whole number. */
MUST_USE bool count_from(const json_t *attribute, int64_t *count);

/* Makes a write depend on the counters of a user who exists. Consumes `write` and gives it back. */
json_t *counters_require(const struct counters *counters, json_t *write);

/* The update that sets the count. */
json_t *counters_set_count(const struct dynamodb *client, struct slice user,
                           const struct counters *counters, int64_t count);

struct counters_change {
    int64_t orders; /* more, or fewer */
    bool is_move;   /* an order, or only the claim to one, goes to another user */
};

/* The change as an action of a transaction. Of a user who does not exist, it demands only that. */
json_t *counters_action(const struct dynamodb *client, struct slice user,
                        const struct counters *counters, struct counters_change change);

/* Once that action is committed. */
MUST_USE bool counters_apply(struct counters *counters, struct counters_change change,
                             rekey_error *error);
