/* The lease of store_take_lease(), as an item that its holder keeps changing. Whoever sees that
 * item stand still for long enough may take it over, so no two clocks need to agree. */
#pragma once

#include "aws/dynamodb/client.h"

struct lease;

/* Fails with REKEY_TRY_LATER if a live run has it. */
MUST_USE bool lease_take(struct dynamodb *client, struct lease **lease, rekey_error *error);

/* Fails unless the lease is sure to hold for some seconds more. Thread-safe. Accepts NULL. */
MUST_USE bool lease_check(struct lease *lease, rekey_error *error);

/* Accepts NULL. */
void lease_release(struct lease *lease);
