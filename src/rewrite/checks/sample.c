#include "rewrite/checks/sample.h"

#include <stdlib.h>

#define SLOTS_MAX (512 * KIB) /* of which half are used */

static bool is_sampled(const struct sample *sample, uint64_t hash) {
    return hash <= UINT64_MAX >> sample->zero_bits;
}

static struct sample_entry *take_slot(struct sample *sample, uint64_t hash) {
    size_t mask = sample->slot_count - 1, slot = hash & mask;
    while (sample->entries[slot].hash && sample->entries[slot].hash != hash)
        slot = (slot + 1) & mask;
    sample->count += !sample->entries[slot].hash;
    sample->entries[slot].hash = hash;
    return &sample->entries[slot];
}

static bool make_room(struct sample *sample) {
    struct sample next = {.slot_count = size_min(size_max(2 * sample->slot_count, 256), SLOTS_MAX),
                          .zero_bits = sample->zero_bits + (sample->slot_count == SLOTS_MAX)};
    if (!(next.entries = calloc(next.slot_count, sizeof *next.entries)))
        return false;
    for (size_t i = 0; i < sample->slot_count; i++)
        if (sample->entries[i].hash && is_sampled(&next, sample->entries[i].hash))
            *take_slot(&next, sample->entries[i].hash) = sample->entries[i];
    sample_free(sample);
    *sample = next;
    return true;
}

uint64_t *sample_value(struct sample *sample, uint64_t hash) {
    hash += !hash; /* 0 marks a free slot */
    while (!sample->failed && 2 * sample->count >= sample->slot_count)
        sample->failed = !make_room(sample);
    return !sample->failed && is_sampled(sample, hash) ? &take_slot(sample, hash)->value : NULL;
}

void sample_free(struct sample *sample) {
    free(sample->entries);
}
