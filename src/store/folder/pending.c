#include "store/folder/pending.h"

#include "base/sort.h"
#include "store/folder/records.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define HEAP_BYTES_MAX (40 * MIB)

enum {
    SCRATCH_SLOTS = 1 << 24,
    SCRATCH_MAPPINGS = SCRATCH_SLOTS / 3 * 2,
    RECORD_MAX_SIZE = KEY_MAX_SIZE + sizeof(struct uuid),
    PAGE_BYTES = 4096,
    PAGES_PER_COMMIT = 6000 /* LMDB holds changed pages on the heap until the commit */
};

struct scratch_file {
    uint64_t slots[SCRATCH_SLOTS];
    struct sort_item order[SCRATCH_MAPPINGS];
    char records[512 * MIB];
};

static bool fills_heap(const struct pending *pending) {
    return key_table_bytes(&pending->table) >= HEAP_BYTES_MAX;
}

static struct slice key_at(const struct key_table *table, size_t offset) {
    const char *record = table->records.data + offset;
    return (struct slice){record, KEY_HEAD_SIZE + mapping_from_key(record).id_size};
}

/* In no order at all, half of the keys are below the one before. */
static bool is_unordered(const struct key_table *table) {
    size_t falls = 0;
    struct slice previous = key_at(table, 0);
    for (size_t offset = 0; offset < table->records.size;
         offset += previous.size + sizeof(struct uuid)) {
        struct slice key = key_at(table, offset);
        falls += slice_compare(key, previous) < 0;
        previous = key;
    }
    return falls > table->count / 3;
}

/* The space is claimed first, since a full disk under a mapping would be a crash. */
static struct scratch_file *map_scratch_file(int folder) {
    int descriptor = openat(folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return NULL;
    void *memory = MAP_FAILED;
    if (fallocate(descriptor, 0, 0, sizeof(struct scratch_file)) == 0)
        memory = mmap(NULL, sizeof(struct scratch_file), PROT_READ | PROT_WRITE, MAP_SHARED,
                      descriptor, 0);
    close(descriptor);
    return memory == MAP_FAILED ? NULL : memory;
}

/* Without room for the file, commits are merely smaller. */
static bool leave_heap(struct pending *pending, int folder) {
    struct scratch_file *scratch = pending->scratch = map_scratch_file(folder);
    if (scratch)
        key_table_move(
            &pending->table, scratch->slots, SCRATCH_SLOTS,
            (struct buffer){.data = scratch->records, .capacity = sizeof scratch->records});
    return scratch;
}

void pending_make_room(struct pending *pending, int folder, bool scattered) {
    const struct key_table *table = &pending->table;
    if (pending->scratch)
        pending->full = table->count + PENDING_ADDITIONS_MAX > SCRATCH_MAPPINGS ||
                        table->records.size + PENDING_ADDITIONS_MAX * RECORD_MAX_SIZE >=
                            table->records.capacity;
    else if (!pending->full && fills_heap(pending))
        pending->full = !((scattered || is_unordered(table)) && leave_heap(pending, folder));
}

struct insertion {
    const char *records;
    const struct sort_item *next, *end;
    size_t pages;
};

/* Goes on until the transaction has changed its share of pages. */
static bool insert_some(struct insertion *insertion, MDB_cursor *cursor, rekey_error *error) {
    const char *place = NULL;
    for (size_t limit = insertion->pages + PAGES_PER_COMMIT;
         insertion->next < insertion->end && insertion->pages < limit; insertion->next++) {
        if (insertion->end - insertion->next > 8)
            __builtin_prefetch(insertion->records + insertion->next[8].offset);
        struct slice key = {insertion->records + insertion->next->offset, insertion->next->size};
        uintptr_t previous = (uintptr_t)place;
        if (!records_insert(cursor,
                            (struct record){key, {key.data + key.size, sizeof(struct uuid)}},
                            &place, error))
            return false;
        /* LMDB gives no count of changed pages; but within one, each record lies below the last. */
        insertion->pages += previous - (uintptr_t)place > 2 * RECORD_MAX_SIZE;
    }
    return true;
}

static bool insert_all(struct insertion *insertion, struct database *database,
                       const struct stop *stop, uint64_t *snapshot, rekey_error *error) {
    while (insertion->next < insertion->end) {
        struct transaction transaction;
        if (!stop_check(stop, error) || !database_write(database, &transaction, error))
            return false;
        *snapshot = transaction.snapshot + 1;
        if (!insert_some(insertion, transaction.cursor, error)) {
            transaction_end(&transaction);
            return false;
        }
        if (!transaction_commit(&transaction, error))
            return false;
    }
    return true;
}

/* In key order, so that each page is rewritten once however many transactions it takes. */
bool pending_commit(const struct pending *pending, struct database *database,
                    const struct stop *stop, struct commit_outcome *outcome, rekey_error *error) {
    const struct key_table *table = &pending->table;
    struct sort_item *on_heap = pending->scratch ? NULL : malloc(table->count * sizeof *on_heap);
    struct sort_item *order = pending->scratch ? pending->scratch->order : on_heap;
    if (!order)
        return FAIL_MEMORY(error);
    const char *records = table->records.data;
    for (uint32_t i = 0, offset = 0; i < table->count; i++) {
        uint32_t size = (uint32_t)key_at(table, offset).size;
        order[i] = (struct sort_item){.offset = offset, .size = size};
        offset += size + (uint32_t)sizeof(struct uuid);
    }
    sort_items(order, table->count, records, stop);

    struct insertion insertion = {records, order, order + table->count, 0};
    bool ok = insert_all(&insertion, database, stop, &outcome->snapshot, error);
    /* A small commit always rewrites more than it adds, and a larger table would not help it. */
    outcome->scattered =
        fills_heap(pending) && insertion.pages * PAGE_BYTES > 3 * table->records.size;
    free(on_heap);
    return ok;
}

void pending_free(struct pending *pending) {
    key_table_free(&pending->table);
    if (pending->scratch)
        munmap(pending->scratch, sizeof *pending->scratch);
    *pending = (struct pending){0};
}
