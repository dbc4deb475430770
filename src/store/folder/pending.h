/* New mappings that wait for their commit. A zeroed one is empty.
 *
 * IDs in no order, such as hashes, touch nearly every page of a large store in each commit, so the
 * cost of loading them goes with the number of commits. Their table is therefore let grow far past
 * what the heap may hold, in a mapped scratch file. */
#pragma once

#include "base/stop.h"
#include "store/folder/database.h"
#include "store/key_table.h"

enum {
    PENDING_ADDITIONS_MAX = 16384 /* after one pending_make_room() */
};

struct pending {
    struct key_table table;
    struct scratch_file *scratch; /* NULL while the table is on the heap */
    bool full;
};

/* Sets `full` unless there is room for more. A table that has outgrown the heap moves to a nameless
 * file in `folder` if its keys are in no order, or if commits are known to be `scattered`. */
void pending_make_room(struct pending *pending, int folder, bool scattered);

struct commit_outcome {
    uint64_t snapshot; /* the number of the last commit */
    bool scattered;    /* far more was rewritten than added */
};

/* Only under the write lock. Others may search the table meanwhile. After a failure some mappings
 * may be stored. */
MUST_USE bool pending_commit(const struct pending *pending, struct database *database,
                             const struct stop *stop, struct commit_outcome *outcome,
                             rekey_error *error);

void pending_free(struct pending *pending);
