/* Sorted runs go to one spool, each record after its length, and are merged in a single pass. */
#include "io/sorter.h"

#include "base/sort.h"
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
    struct buffer bytes, items; /* the run in memory */
    size_t next_item;
    struct spool spool;
    struct buffer runs; /* while merging, a heap with the least record first */
    bool taking;
};

static size_t item_count(const struct sorter *sorter) {
    return sorter->items.size / sizeof(struct sort_item);
}

static size_t run_count(const struct sorter *sorter) {
    return sorter->runs.size / sizeof(struct spilled_run);
}

bool sorter_create(const char *scratch_folder, size_t memory, const struct stop *stop,
                   struct sorter **sorter, rekey_error *error) {
    *sorter = malloc(sizeof **sorter);
    if (!*sorter)
        return FAIL_MEMORY(error);
    **sorter = (struct sorter){.memory = memory, .stop = stop, .spool = SPOOL_IN(scratch_folder)};
    return true;
}

static void sort_in_memory(struct sorter *sorter) {
    sort_items((struct sort_item *)sorter->items.data, item_count(sorter),
               buffer_slice(&sorter->bytes).data, sorter->stop);
}

static struct slice record_in_memory(const struct sorter *sorter, size_t index) {
    const struct sort_item *items = (const struct sort_item *)sorter->items.data;
    const char *bytes = buffer_slice(&sorter->bytes).data;
    if (index + 16 < item_count(sorter))
        __builtin_prefetch(bytes + items[index + 16].offset);
    return (struct slice){bytes + items[index].offset, items[index].size};
}

static bool spill_run(struct sorter *sorter, rekey_error *error) {
    sort_in_memory(sorter);
    struct spilled_run run = {.next = spool_size(&sorter->spool)};
    for (size_t i = 0; i < item_count(sorter); i++) {
        struct slice record = record_in_memory(sorter, i);
        uint32_t size = (uint32_t)record.size;
        if (!spool_append(&sorter->spool, (struct slice){(char *)&size, sizeof size}, error) ||
            !spool_append(&sorter->spool, record, error))
            return false;
    }
    run.end = spool_size(&sorter->spool);
    buffer_append(&sorter->runs, &run, sizeof run);
    buffer_clear(&sorter->bytes);
    buffer_clear(&sorter->items);
    return buffer_check(&sorter->runs, error) && stop_check(sorter->stop, error);
}

bool sorter_add(struct sorter *sorter, struct slice record, rekey_error *error) {
    bool full = sorter->bytes.size + sorter->items.size + record.size > sorter->memory;
    if (full && item_count(sorter) && !spill_run(sorter, error))
        return false;
    struct sort_item item = {.offset = (uint32_t)sorter->bytes.size, .size = (uint32_t)record.size};
    buffer_append_slice(&sorter->bytes, record);
    buffer_append(&sorter->items, &item, sizeof item);
    return buffer_check(&sorter->bytes, error) && buffer_check(&sorter->items, error);
}

/* Gives the run's next `size` bytes. */
static bool take(struct sorter *sorter, struct spilled_run *run, size_t size, struct slice *bytes,
                 rekey_error *error) {
    if (run->loaded.size - run->taken < size) {
        buffer_drop_front(&run->loaded, run->taken);
        run->taken = 0;
        size_t share = size_min(256 * KIB, sorter->memory / run_count(sorter));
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
    buffer_free(&sorter->items);
    struct spilled_run *runs = (struct spilled_run *)sorter->runs.data;
    for (size_t i = run_count(sorter); i--;) {
        if (!advance(sorter, &runs[i], error))
            return false;
        sift_down(runs, run_count(sorter), i);
    }
    return true;
}

static bool drop_least(struct sorter *sorter, rekey_error *error) {
    struct spilled_run *runs = (struct spilled_run *)sorter->runs.data;
    if (runs->next == runs->end && runs->taken == runs->loaded.size) {
        buffer_free(&runs->loaded);
        sorter->runs.size -= sizeof *runs;
        runs[0] = runs[run_count(sorter)];
    } else if (!advance(sorter, runs, error)) {
        return false;
    }
    sift_down(runs, run_count(sorter), 0);
    return true;
}

bool sorter_next(struct sorter *sorter, struct slice *record, rekey_error *error) {
    bool first = !sorter->taking;
    sorter->taking = true;
    if (!run_count(sorter)) {
        if (first)
            sort_in_memory(sorter);
    } else if (!(first ? start_merging(sorter, error) : drop_least(sorter, error))) {
        return false;
    }

    if (run_count(sorter))
        *record = ((struct spilled_run *)sorter->runs.data)->record;
    else if (sorter->next_item < item_count(sorter))
        *record = record_in_memory(sorter, sorter->next_item++);
    else
        *record = (struct slice){0};
    return stop_check(sorter->stop, error);
}

void sorter_free(struct sorter *sorter) {
    if (!sorter)
        return;
    for (size_t i = 0; i < run_count(sorter); i++)
        buffer_free(&((struct spilled_run *)sorter->runs.data)[i].loaded);
    buffer_free(&sorter->runs);
    buffer_free(&sorter->bytes);
    buffer_free(&sorter->items);
    spool_free(&sorter->spool);
    free(sorter);
}
