/* Finds the orders that are stored under more than one user, as after two customers were merged
 * between exports. Only UUIDs count, since other IDs may be numbered afresh for each user. */
#pragma once

#include "commands/orders/layout.h"
#include "io/sorter.h"
#include "run/run.h"

struct owners {
    struct sorter *copies;
    struct buffer record;
};

struct order_copy {
    struct slice order, user, sort_key;
};

/* Gets two copies of one order, whose users differ. */
typedef bool owners_visitor(void *context, struct order_copy first, struct order_copy second,
                            rekey_error *error);

/* Call owners_free() even after a failure. */
MUST_USE bool owners_start(struct owners *owners, const struct run *run, rekey_error *error);

/* Takes any item of the table. */
MUST_USE bool owners_add(struct owners *owners, const json_t *item, rekey_error *error);

/* Once all are added, visits each order once for every user beyond its first. */
MUST_USE bool owners_visit_shared(struct owners *owners, owners_visitor *visit, void *context,
                                  rekey_error *error);

/* Accepts one that is zeroed. */
void owners_free(struct owners *owners);
