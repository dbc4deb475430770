/* Settles what the spans of a batch stand for, and rejects the rows that the store rules out. */
#pragma once

#include "rewrite/doubts.h"
#include "rewrite/reversal.h"

/* Rejects each row with an ID that must exist and does not, so that nothing is created from it.
 * Then lists the mappings of the rest, for the caller to claim or look up. */
MUST_USE bool batch_screen(struct batch *batch, struct rekey_store *store, struct doubts *doubts,
                           rekey_error *error);

/* In reverse, these two take its place, in a pass each. Chunks must come in the same order. */
MUST_USE bool batch_ask(const struct batch *batch, struct reversal *reversal, rekey_error *error);
MUST_USE bool batch_answer(struct batch *batch, struct reversal *reversal, rekey_error *error);
