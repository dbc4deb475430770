/* What the runs on the orders table have in common. */
#pragma once

#include "commands/orders/layout.h"
#include "run/run.h"

/* Opens a table that exists, and names it in the report even if that fails. */
MUST_USE bool orders_connect(struct run *run, const char *table, struct dynamodb **client,
                             struct table_facts *facts, rekey_error *error);

/* Accepts NULL. */
void orders_disconnect(struct run *run, struct dynamodb *client);

/* Bounds a loop that reads again whenever another writer was quicker. The client cannot do that,
 * since it takes each of those readings for progress. Start from zeros. */
struct retry_deadline {
    double time;
};

/* Call it before each new reading. Fails with REKEY_TRY_LATER once they have gone on for
 * --retry-for. */
MUST_USE bool retry_deadline_check(struct retry_deadline *deadline, const struct runtime *runtime,
                                   struct slice user, rekey_error *error);
