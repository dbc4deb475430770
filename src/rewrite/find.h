/* Finds what is to change in a chunk. */
#pragma once

#include "rewrite/batch.h"

/* Fills the batch's triage and spans. A bad row has no span but the one that removes it. */
MUST_USE bool batch_find(struct batch *batch, const struct plan *plan,
                         const struct csv_chunk *chunk, rekey_error *error);
