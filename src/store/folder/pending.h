/* New mappings that wait for their commit. A zeroed one is empty.
 *
 * IDs in no order, such as hashes, touch nearly every page of a large store in each commit, so the
 * cost of loading them goes with the number of commits. Their table is therefore let grow far past
 * what the heap may hold, in a mapped scratch file. */
#pragma once

#include "store/folder/file.h"
#include "store/mapping_table.h"

enum {
    PENDING_ADDITIONS_MAX = 8192 /* after one pending_make_room() */
};

struct pending {
    struct mapping_table table;
    struct scratch_file *scratch; /* NULL while the table is on the heap */
    bool full;
};

/* What it takes of the heap, by the time that it is committed. */
size_t pending_heap_bytes(const struct pending *pending);

#define PENDING_HEAP_MAX (80 * MIB)

/* Sets `full` unless there is room for more. A table that has outgrown the heap moves to a nameless
 * file in `folder` if its keys are in no order. `root` is the store's. */
void pending_make_room(struct pending *pending, const struct root *root, int folder);

/* Moves `root`, the newest, on by one or more commits. Only under the write lock; others may search
 * the table meanwhile. After a failure some mappings may be stored. */
MUST_USE bool pending_commit(const struct pending *pending, const struct file *file,
                             struct root *root, const struct stop *stop, rekey_error *error);

void pending_free(struct pending *pending);
