#include "io/partitions.h"

#define BLOCK_SIZE (16 * KIB)

bool partitions_add(struct partitions *partitions, uint8_t number, struct slice head,
                    struct slice tail, rekey_error *error) {
    struct partition *partition = &partitions->of[number];
    if (partition->tail.size >= BLOCK_SIZE) {
        vector_push(&partition->spilled, {spool_size(&partitions->spool), partition->tail.size});
        if (!vector_check(&partition->spilled, error) ||
            !spool_append(&partitions->spool, buffer_slice(&partition->tail), error))
            return false;
        buffer_clear(&partition->tail);
    }
    buffer_append_slice(&partition->tail, head);
    buffer_append_slice(&partition->tail, tail);
    return buffer_check(&partition->tail, error);
}

bool partitions_load(struct partitions *partitions, uint8_t number, rekey_error *error) {
    struct partition *partition = &partitions->of[number];
    if (partition->rest.size)
        return true;
    if (partition->next_block == vector_count(&partition->spilled)) {
        partition->rest = buffer_slice(&partition->tail);
        buffer_clear(&partition->tail);
        return true;
    }
    struct spilled_block block = partition->spilled.items[partition->next_block];
    buffer_clear(&partition->loaded);
    if (!buffer_extend(&partition->loaded, block.size))
        return FAIL_MEMORY(error);
    if (!spool_read(&partitions->spool, block.offset, partition->loaded.data, block.size, error))
        return false;
    partition->next_block++;
    partition->rest = buffer_slice(&partition->loaded);
    return true;
}

void partitions_free(struct partitions *partitions) {
    for (struct partition *partition = partitions->of; partition < partitions->of + PARTITION_COUNT;
         partition++) {
        vector_free(&partition->spilled);
        buffer_free(&partition->tail);
        buffer_free(&partition->loaded);
    }
    spool_free(&partitions->spool);
}
