/* A partitioned hash join. The questions and the store's mappings are dealt into partitions by a
 * hash of the UUID; a filter drops most mappings that nobody asked for. One partition at a time,
 * the mappings are then indexed and the questions answered, in the order in which they came. So all
 * spilling is sequential, and memory holds a 256th of the mappings. */
#include "rewrite/reversal.h"

#include "io/partitions.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#define FILTER_BITS (64 * MIB)

/* A mapping or an answer; its ID follows it. */
struct __attribute__((packed)) record {
    struct uuid uuid;
    uint16_t kind, id_size;
    uint8_t count;
};

struct reversal {
    const struct runtime *runtime;
    struct partitions questions, mappings, answers;
    uint64_t bad_items;
    struct buffer records; /* of the partition that is being joined */
    VECTOR(struct record *) slots;
    VECTOR(uint32_t) unfiled; /* bits for the filter, whose cache misses overlap if set together */
    uint8_t filter[FILTER_BITS / 8];
};

/* UUIDs that were imported need not be random. */
static uint64_t hash_of(const struct uuid *uuid) {
    return XXH3_64bits(uuid, sizeof *uuid);
}

static uint8_t partition_of(uint64_t hash) {
    return (uint8_t)(hash >> 56);
}

static struct slice bytes_of(const struct record *record) {
    return (struct slice){(const char *)record, sizeof *record + record->id_size};
}

bool reversal_create(const struct runtime *runtime, struct reversal **created, rekey_error *error) {
    struct reversal *reversal = *created = calloc(1, sizeof *reversal);
    if (!reversal)
        return FAIL_MEMORY(error);
    prefer_huge_pages(reversal->filter, sizeof reversal->filter);
    reversal->runtime = runtime;
    reversal->questions.spool = reversal->mappings.spool = reversal->answers.spool =
        SPOOL_IN(runtime->work_dir);
    return true;
}

static bool update_filter(struct reversal *reversal, rekey_error *error) {
    const uint32_t *bit = reversal->unfiled.items, *end = bit + vector_count(&reversal->unfiled);
    for (; bit < end; bit++)
        reversal->filter[*bit / 8] |= (uint8_t)(1 << *bit % 8);
    vector_set_count(&reversal->unfiled, 0);
    return vector_check(&reversal->unfiled, error);
}

bool reversal_ask(struct reversal *reversal, const struct uuid *uuid, rekey_error *error) {
    uint64_t hash = hash_of(uuid);
    struct slice question = {(const char *)uuid, sizeof *uuid};
    /* A repeat is served by the answer before it. */
    if (slice_ends_with(buffer_slice(&reversal->questions.of[partition_of(hash)].tail), question))
        return true;
    vector_push(&reversal->unfiled, (uint32_t)(hash % FILTER_BITS));
    return (vector_count(&reversal->unfiled) < KIB || update_filter(reversal, error)) &&
           partitions_add(&reversal->questions, partition_of(hash), question, SLICE(""), error);
}

static bool deal_mapping(void *context, const struct mapping *mapping, rekey_error *error) {
    struct reversal *reversal = context;
    uint64_t hash = hash_of(&mapping->uuid);
    struct record record = {mapping->uuid, mapping->kind, mapping->id_size, .count = 1};
    progress_advance(reversal->runtime->progress, 1);
    return !(reversal->filter[hash % FILTER_BITS / 8] >> hash % 8 & 1) ||
           partitions_add(&reversal->mappings, partition_of(hash),
                          (struct slice){(const char *)&record, sizeof record}, mapping_id(mapping),
                          error);
}

static bool count_bad_item(void *context, const char *problem, rekey_error *error) {
    (void)problem, (void)error;
    ((struct reversal *)context)->bad_items++;
    return true;
}

/* The UUID's slot, or the free one that it would take. */
static struct record **slot_for(const struct reversal *reversal, const struct uuid *uuid) {
    size_t mask = vector_count(&reversal->slots) - 1, slot = hash_of(uuid) & mask;
    while (reversal->slots.items[slot] && !uuid_equal(&reversal->slots.items[slot]->uuid, uuid))
        slot = (slot + 1) & mask;
    return &reversal->slots.items[slot];
}

static bool index_mappings(struct reversal *reversal, uint8_t number, rekey_error *error) {
    struct buffer *records = &reversal->records;
    struct slice *rest = &reversal->mappings.of[number].rest;
    buffer_clear(records);
    do {
        rest->size = 0;
        if (!partitions_load(&reversal->mappings, number, error))
            return false;
        buffer_append_slice(records, *rest);
    } while (rest->size);

    size_t slot_count = 1;
    while (slot_count <= 2 * records->size / sizeof(struct record))
        slot_count *= 2;
    vector_clear(&reversal->slots);
    if (records->failed || !vector_reserve(&reversal->slots, slot_count))
        return FAIL_MEMORY(error);
    vector_set_count(&reversal->slots, slot_count);
    memset(reversal->slots.items, 0, reversal->slots.bytes.size);
    for (size_t at = 0; at < records->size;) {
        struct record *record = (struct record *)(records->data + at),
                      **slot = slot_for(reversal, &record->uuid);
        if (!*slot)
            *slot = record;
        else if ((*slot)->count < UINT8_MAX)
            (*slot)->count++;
        at += bytes_of(record).size;
    }
    return true;
}

static bool answer_questions(struct reversal *reversal, uint8_t number, rekey_error *error) {
    struct slice *rest = &reversal->questions.of[number].rest;
    for (; partitions_load(&reversal->questions, number, error);
         *rest = slice_from(*rest, sizeof(struct uuid))) {
        if (!rest->size)
            return true;
        const struct record unknown = {.uuid = *(const struct uuid *)rest->data},
                            *found = *slot_for(reversal, &unknown.uuid);
        if (!partitions_add(&reversal->answers, number, bytes_of(found ? found : &unknown),
                            SLICE(""), error))
            break;
    }
    return false;
}

bool reversal_join(struct reversal *reversal, struct rekey_store *store, uint64_t *bad_items,
                   rekey_error *error) {
    progress_step(reversal->runtime->progress, "reading the store", 0);
    bool ok =
        update_filter(reversal, error) &&
        store_scan(store, &(struct store_visitor){deal_mapping, count_bad_item, reversal}, error);
    progress_step(reversal->runtime->progress, "matching UUIDs", PARTITION_COUNT);
    for (unsigned number = 0; ok && number < PARTITION_COUNT; number++) {
        ok = stop_check(reversal->runtime->stop, error) &&
             index_mappings(reversal, (uint8_t)number, error) &&
             answer_questions(reversal, (uint8_t)number, error);
        progress_advance(reversal->runtime->progress, 1);
    }
    progress_step(reversal->runtime->progress, NULL, 0);
    *bad_items = reversal->bad_items;
    return ok;
}

bool reversal_answer(struct reversal *reversal, const struct uuid *uuid,
                     struct reversal_answer *answer, rekey_error *error) {
    uint8_t number = partition_of(hash_of(uuid));
    struct slice *rest = &reversal->answers.of[number].rest;
    while (partitions_load(&reversal->answers, number, error)) {
        if (!rest->size)
            return FAIL(error, "an input changed between its two readings; run again");
        const struct record *record = (const struct record *)rest->data;
        if (uuid_equal(&record->uuid, uuid)) {
            *answer = (struct reversal_answer){record->count, record->kind,
                                               slice_from(bytes_of(record), sizeof *record)};
            return true;
        }
        *rest = slice_from(*rest, bytes_of(record).size);
        __builtin_prefetch(rest->data + 128); /* the processor cannot follow so many streams */
    }
    return false;
}

void reversal_free(struct reversal *reversal) {
    if (!reversal)
        return;
    partitions_free(&reversal->questions);
    partitions_free(&reversal->mappings);
    partitions_free(&reversal->answers);
    buffer_free(&reversal->records);
    vector_free(&reversal->slots);
    vector_free(&reversal->unfiled);
    free(reversal);
}
