/* Sorts any number of records, in the order of slice_compare(), within a fixed amount of memory.
 * Add them all, then take them out. Not thread-safe. */
#pragma once

#include "base/slice.h"
#include "base/stop.h"

struct sorter;

/* What passes `memory` bytes (under 4 GiB) spills to `scratch_folder`, which is borrowed. */
MUST_USE bool sorter_create(const char *scratch_folder, size_t memory, const struct stop *stop,
                            struct sorter **sorter, rekey_error *error);

MUST_USE bool sorter_add(struct sorter *sorter, struct slice record, rekey_error *error);

/* The next record, valid until the next call. After the last, its `data` is NULL. */
MUST_USE bool sorter_next(struct sorter *sorter, struct slice *record, rekey_error *error);

/* Accepts NULL. */
void sorter_free(struct sorter *sorter);
