/* A record is a key (see mapping.h), a big-endian line and a UUID; or those in reverse. */
#include "commands/mappings/mapping_list.h"

#include <endian.h>

#define LIST_MEMORY (24 * MIB)

bool mapping_list_start(struct mapping_list *list, enum list_order order, const struct run *run,
                        rekey_error *error) {
    *list = (struct mapping_list){.order = order};
    return sorter_create(run->runtime->work_dir, LIST_MEMORY, run->runtime->stop, &list->sorter,
                         error);
}

struct offsets {
    size_t key, line, uuid, size;
};

static struct offsets offsets_for(enum list_order order, size_t key_size) {
    const size_t line_size = sizeof(uint64_t), uuid_size = sizeof(struct uuid);
    size_t size = key_size + line_size + uuid_size;
    return order == BY_ID ? (struct offsets){0, key_size, key_size + line_size, size}
                          : (struct offsets){uuid_size + line_size, uuid_size, 0, size};
}

bool mapping_list_add(struct mapping_list *list, const struct listed *listed, rekey_error *error) {
    const struct mapping *mapping = &listed->mapping;
    uint64_t line = htobe64(listed->line);
    char record[KEY_MAX_SIZE + sizeof line + sizeof mapping->uuid];
    struct offsets at = offsets_for(list->order, KEY_HEAD_SIZE + (size_t)mapping->id_size);
    mapping_key(mapping, record + at.key);
    memcpy(record + at.line, &line, sizeof line);
    memcpy(record + at.uuid, &mapping->uuid, sizeof mapping->uuid);
    list->count++;
    return sorter_add(list->sorter, (struct slice){record, at.size}, error);
}

/* In place, since a copy of what was just written field by field would stall the processor. */
static inline void read_record(enum list_order order, struct slice record, struct listed *listed) {
    struct offsets at = offsets_for(order, record.size - offsets_for(order, 0).size);
    struct mapping key = mapping_from_key(record.data + at.key);
    uint64_t line;
    memcpy(&line, record.data + at.line, sizeof line);
    listed->line = be64toh(line);
    listed->mapping.id = key.id;
    listed->mapping.id_size = key.id_size;
    listed->mapping.kind = key.kind;
    memcpy(&listed->mapping.uuid, record.data + at.uuid, sizeof listed->mapping.uuid);
}

bool mapping_list_next(struct mapping_list *list, rekey_error *error) {
    struct slice record;
    if (!sorter_next(list->sorter, &record, error))
        return false;
    list->ended = !record.data;
    if (list->ended)
        return false;
    read_record(list->order, record, &list->current);
    const struct mapping *current = &list->current.mapping, *first = &list->first.mapping;
    list->starts_group =
        !first->id || !(list->order == BY_ID ? mappings_share_id(first, current)
                                             : uuid_equal(&first->uuid, &current->uuid));
    if (list->starts_group) {
        read_record(list->order, record, &list->first);
        list->first.mapping.id = memcpy(list->first_id, current->id, current->id_size);
    }
    return true;
}

void mapping_list_free(struct mapping_list *list) {
    sorter_free(list->sorter);
    list->sorter = NULL;
}

struct store_reading {
    struct mapping_list *lists;
    size_t count;
    struct findings *findings;
};

static bool add_stored(void *context, const struct mapping *mapping, rekey_error *error) {
    struct store_reading *reading = context;
    reading->findings->run->runtime->progress->rows++;
    for (size_t i = 0; i < reading->count; i++)
        if (!mapping_list_add(&reading->lists[i], &(struct listed){*mapping, IN_STORE}, error))
            return false;
    return true;
}

static bool add_fault(void *context, const char *problem, rekey_error *error) {
    struct store_reading *reading = context;
    return findings_add(reading->findings, error, "in the store, %s", problem);
}

bool mapping_lists_add_store(struct mapping_list *lists, size_t count, struct rekey_store *store,
                             struct findings *findings, rekey_error *error) {
    struct store_reading reading = {lists, count, findings};
    return store_scan(store, &(struct store_visitor){add_stored, add_fault, &reading}, error);
}
