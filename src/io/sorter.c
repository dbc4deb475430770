/* Sorted runs go to one spool, each record after its length, and are merged in a single pass. */
#include "io/sorter.h"

#include "base/sort.h"
#include "base/vector.h"
#include "io/spool.h"

#include <stdlib.h>

struct spilled_run {
    uint64_t next, end; /* what is left of it in the spool */
    struct buffer loaded;
    size_t taken; /* from `loaded` */
    struct slice record;
};

struct sorter {
    size_t memory;
    const struct stop *stop;
    struct buffer bytes; /* of the run in memory */
    VECTOR(struct sort_item) items;
    size_t next_item;
    struct spool spool;
    VECTOR(struct spilled_run) runs; /* while merging, a heap with the least record first */
    bool taking;
};

bool sorter_create(const char *scratch_folder, size_t memory, const struct stop *stop,
                   struct sorter **sorter, rekey_error *error) {
    *sorter = malloc(sizeof **sorter);
    if (!*sorter)
        return FAIL_MEMORY(error);
    **sorter = (struct sorter){.memory = memory, .stop = stop, .spool = SPOOL_IN(scratch_folder)};
    return true;
}

static void sort_in_memory(struct sorter *sorter) {
    sort_items(sorter->items.items, vector_count(&sorter->items), buffer_slice(&sorter->bytes).data,
               sorter->stop);
}

static struct slice record_in_memory(const struct sorter *sorter, size_t index) {
    const struct sort_item *items = sorter->items.items;
    const char *bytes = buffer_slice(&sorter->bytes).data;
    if (index + 16 < vector_count(&sorter->items))
        __builtin_prefetch(bytes + items[index + 16].offset);
    return (struct slice){bytes + items[index].offset, items[index].size};
}

static bool spill_run(struct sorter *sorter, rekey_error *error) {
    sort_in_memory(sorter);
    struct spilled_run run = {.next = spool_size(&sorter->spool)};
    for (size_t i = 0; i < vector_count(&sorter->items); i++) {
        struct slice record = record_in_memory(sorter, i);
        uint32_t size = (uint32_t)record.size;
        if (!spool_append(&sorter->spool, (struct slice){(char *)&size, sizeof size}, error) ||
            !spool_append(&sorter->spool, record, error))
            return false;
    }
    run.end = spool_size(&sorter->spool);
    vector_push(&sorter->runs, run);
    buffer_clear(&sorter->bytes);
    vector_clear(&sorter->items);
    return vector_check(&sorter->runs, error) && stop_check(sorter->stop, error);
}

bool sorter_add(struct sorter *sorter, struct slice record, rekey_error *error) {
    bool full = sorter->bytes.size + sorter->items.bytes.size + record.size > sorter->memory;
    if (full && vector_count(&sorter->items) && !spill_run(sorter, error))
        return false;
    /* After a failure, the records so far can still be taken out. */
    if (!buffer_reserve(&sorter->bytes, record.size) || !vector_reserve(&sorter->items, 1))
        return FAIL_MEMORY(error);
    vector_push(&sorter->items,
                {.offset = (uint32_t)sorter->bytes.size, .size = (uint32_t)record.size});
    buffer_append_slice(&sorter->bytes, record);
    return true;
}

/* Gives the run's next `size` bytes. */
static bool take(struct sorter *sorter, struct spilled_run *run, size_t size, struct slice *bytes,
                 rekey_error *error) {
    if (run->loaded.size - run->taken < size) {
        buffer_drop_front(&run->loaded, run->taken);
        run->taken = 0;
        size_t share = size_min(256 * KIB, sorter->memory / vector_count(&sorter->runs));
        size_t more = size_min(size_max(size, share) - run->loaded.size, run->end - run->next);
        char *room = buffer_extend(&run->loaded, more);
        if (!room)
            return FAIL_MEMORY(error);
        if (!spool_read(&sorter->spool, run->next, room, more, error))
            return false;
        run->next += more;
    }
    *bytes = (struct slice){run->loaded.data + run->taken, size};
    run->taken += size;
    return true;
}

static bool advance(struct sorter *sorter, struct spilled_run *run, rekey_error *error) {
    uint32_t size;
    struct slice size_bytes;
    if (!take(sorter, run, sizeof size, &size_bytes, error))
        return false;
    memcpy(&size, size_bytes.data, sizeof size);
    return take(sorter, run, size, &run->record, error);
}

static void sift_down(struct spilled_run *runs, size_t count, size_t at) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && slice_compare(runs[child + 1].record, runs[child].record) < 0)
            child++;
        if (slice_compare(runs[at].record, runs[child].record) <= 0)
            return;
        struct spilled_run parent = runs[at];
        runs[at] = runs[child];
        runs[child] = parent;
    }
}

static bool start_merging(struct sorter *sorter, rekey_error *error) {
    if (!spill_run(sorter, error))
        return false;
    buffer_free(&sorter->bytes);
    vector_free(&sorter->items);
    struct spilled_run *runs = sorter->runs.items;
    for (size_t i = vector_count(&sorter->runs); i--;) {
        if (!advance(sorter, &runs[i], error))
            return false;
        sift_down(runs, vector_count(&sorter->runs), i);
    }
    return true;
}

static bool drop_least(struct sorter *sorter, rekey_error *error) {
    struct spilled_run *runs = sorter->runs.items;
    if (runs->next == runs->end && runs->taken == runs->loaded.size) {
        buffer_free(&runs->loaded);
        sorter->runs.bytes.size -= sizeof *runs;
        runs[0] = runs[vector_count(&sorter->runs)];
    } else if (!advance(sorter, runs, error)) {
        return false;
    }
    sift_down(runs, vector_count(&sorter->runs), 0);
    return true;
}

bool sorter_next(struct sorter *sorter, struct slice *record, rekey_error *error) {
    bool first = !sorter->taking;
    sorter->taking = true;
    if (!vector_count(&sorter->runs)) {
        if (first)
            sort_in_memory(sorter);
    } else if (!(first ? start_merging(sorter, error) : drop_least(sorter, error))) {
        return false;
    }

    if (vector_count(&sorter->runs))
        *record = sorter->runs.items->record;
    else if (sorter->next_item < vector_count(&sorter->items))
        *record = record_in_memory(sorter, sorter->next_item++);
    else
        *record = (struct slice){0};
    return stop_check(sorter->stop, error);
}

void sorter_free(struct sorter *sorter) {
    if (!sorter)
        return;
    for (size_t i = 0; i < vector_count(&sorter->runs); i++)
        buffer_free(&sorter->runs.items[i].loaded);
    vector_free(&sorter->runs);
    buffer_free(&sorter->bytes);
    vector_free(&sorter->items);
    spool_free(&sorter->spool);
    free(sorter);
}
