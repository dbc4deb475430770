/* Batch reads. A batch may not repeat a key and its reply has no order, so the wanted mappings are
 * sorted: repeats then sit together, and each item finds its mappings by binary search. */
#include "store/table/table_store.h"

#include <stdlib.h>

struct reading {
    struct dynamodb *client;
    const struct settings *settings;
    bool consistent, misses_are_final;
    struct mapping **wanted;
    size_t count;
    size_t asked;
    size_t settled, total, batches_begun, batches_ended; /* for the progress */
};

static int compare(const struct mapping *a, const struct mapping *b) {
    return a->kind != b->kind ? a->kind - b->kind : slice_compare(mapping_id(a), mapping_id(b));
}

static int compare_pointed(const void *a, const void *b) {
    return compare(*(struct mapping *const *)a, *(struct mapping *const *)b);
}

/* Consumes `keys`. */
static bool ask(const struct reading *reading, struct dynamodb_task *task, json_t *keys,
                rekey_error *error) {
    task->index = json_array_size(keys);
    struct dynamodb_message message = {
        "BatchGetItem", .read_units = (double)task->index * (reading->consistent ? 1 : 0.5)};
    message.body = json_pack("{s{s{so sb ss}}}", "RequestItems", dynamodb_table(reading->client),
                             "Keys", keys, "ConsistentRead", reading->consistent,
                             "ProjectionExpression", MAPPING_ATTRIBUTES);
    return dynamodb_send(task, message, error);
}

static bool start_batch(void *context, struct dynamodb_task *task, rekey_error *error) {
    struct reading *reading = context;
    if (reading->asked == reading->count)
        return true;
    reading->batches_begun++;
    json_t *keys = json_array();
    do {
        const struct mapping *mapping = reading->wanted[reading->asked];
        struct item_key room;
        json_t *key = item_key_json(item_key_of(reading->settings, mapping, &room));
        if (!(keys = json_with_item(keys, key)))
            return FAIL_MEMORY(error);
        while (reading->asked < reading->count &&
               !compare(reading->wanted[reading->asked], mapping))
            reading->asked++;
    } while (reading->asked < reading->count && json_array_size(keys) < BATCH_KEYS);
    return ask(reading, task, keys, error);
}

/* The place of the first wanted mapping that is not before `sought`. */
static size_t place_of(const struct reading *reading, const struct mapping *sought) {
    size_t low = 0, high = reading->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare(reading->wanted[middle], sought) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool take_item(struct reading *reading, const json_t *item, rekey_error *error) {
    struct slice key = attribute_string(item, OLD_ID), name, id;
    const struct kind *kind = key.data ? item_key_split(reading->settings, key, &name, &id) : NULL;
    if (!kind || id.size > ID_MAX_BYTES)
        return FAIL(error, "the reply to BatchGetItem holds an item that was not asked for");
    struct mapping found = mapping_of(kind, id);
    if (!item_uuid(item, &found.uuid, error))
        return false;
    for (size_t i = place_of(reading, &found);
         i < reading->count && !compare(reading->wanted[i], &found); i++) {
        reading->wanted[i]->uuid = found.uuid;
        reading->wanted[i]->state = MAPPING_FOUND;
        reading->settled++;
    }
    return true;
}

static void show_progress(const struct reading *reading) {
    size_t answered = reading->asked * reading->batches_ended / reading->batches_begun;
    progress_reach(reading->misses_are_final ? reading->total - reading->count + answered
                                             : reading->settled,
                   reading->total);
}

static bool take_batch(void *context, struct dynamodb_task *task,
                       const struct dynamodb_reply *reply, rekey_error *error) {
    struct reading *reading = context;
    const char *table = dynamodb_table(reading->client);
    const json_t *responses = json_object_get(reply->json, "Responses");
    if (!responses)
        return FAIL(error, "the reply to BatchGetItem has no Responses (check the endpoint)");
    const json_t *items = json_object_get(responses, table);
    for (size_t i = 0; i < json_array_size(items); i++)
        if (!take_item(reading, json_array_get(items, i), error))
            return false;

    /* These were not looked at, so they are not misses. */
    json_t *left = json_object_get(
        json_object_get(json_object_get(reply->json, "UnprocessedKeys"), table), "Keys");
    reading->batches_ended += !json_array_size(left);
    show_progress(reading);
    if (!json_array_size(left))
        return true;
    dynamodb_retry(task, json_array_size(left) < task->index ? RETRY_PARTLY_DONE : RETRY_THROTTLED,
                   "keys were left unprocessed");
    return ask(reading, task, json_incref(left), error);
}

bool table_store_read(struct table_store *table, const struct settings *settings,
                      struct mapping *mappings, size_t count, size_t stride,
                      enum read_purpose purpose, rekey_error *error) {
    struct reading reading = {table->backend.dynamodb,
                              settings,
                              purpose != READ_TO_SPARE_PUTS,
                              purpose == READ_TO_ANSWER,
                              .total = count,
                              .wanted = calloc(count / stride + 1, sizeof(struct mapping *))};
    if (!reading.wanted)
        return FAIL_MEMORY(error);
    size_t unsettled = 0;
    for (size_t i = 0; i < count; i++)
        if (!mapping_settled(&mappings[i]) && unsettled++ % stride == 0)
            reading.wanted[reading.count++] = &mappings[i];
    reading.settled = count - unsettled;
    qsort(reading.wanted, reading.count, sizeof(struct mapping *), compare_pointed);

    struct dynamodb_work work = {.start = start_batch, .reply = take_batch, .context = &reading};
    bool ok = dynamodb_run(reading.client, &work, error);
    free(reading.wanted);
    return ok;
}
