/* Many queues of records in one spool, with a block of memory each. Add all records, then take each
 * queue's in the order in which they came. Not thread-safe. */
#pragma once

#include "base/vector.h"
#include "io/spool.h"

enum {
    PARTITION_COUNT = 256
};

struct spilled_block {
    uint64_t offset, size;
};

struct partition {
    VECTOR(struct spilled_block) spilled;
    size_t next_block;
    struct buffer tail, loaded;
    struct slice rest; /* of the block that is being taken */
};

/* Set `spool`, and start the rest from zeros. */
struct partitions {
    struct spool spool;
    struct partition of[PARTITION_COUNT];
};

/* The record is the two, end to end. */
MUST_USE bool partitions_add(struct partitions *partitions, uint8_t number, struct slice head,
                             struct slice tail, rekey_error *error);

/* If a partition's `rest` is empty, fills it with whole records, unless none are left. The caller
 * takes records by shortening it. */
MUST_USE bool partitions_load(struct partitions *partitions, uint8_t number, rekey_error *error);

void partitions_free(struct partitions *partitions);
