#include "store/folder/pending.h"

#include "store/folder/merge.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SCRATCH_SLOTS = 1 << 24,
    SCRATCH_GROUPS = SCRATCH_SLOTS / 3 * 2,
    /* An addition may leave a record behind and begin the largest. */
    ADDITIONS_MAX_SIZE = PENDING_ADDITIONS_MAX * (1 + GROUP_MAX_SIZE)
};

struct scratch_file {
    uint64_t slots[SCRATCH_SLOTS];
    struct sort_item order[SCRATCH_GROUPS];
    char records[640 * MIB];
};

size_t pending_heap_bytes(const struct pending *pending) {
    const struct mapping_table *table = &pending->table;
    return pending->scratch
               ? 0
               : mapping_table_bytes(table) + table->group_count * sizeof(struct sort_item);
}

/* In no order at all, half of the groups begin below the one before. That does no harm if
 * each has many members. */
static bool is_unordered(const struct mapping_table *table) {
    return table->falls > table->mapping_count / 8;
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
        mapping_table_move(
            &pending->table, scratch->slots, SCRATCH_SLOTS,
            (struct buffer){.data = scratch->records, .capacity = sizeof scratch->records});
    return scratch;
}

/* The file is slow, so it is put off while a small store leaves the finder's cache empty. */
static size_t heap_limit(const struct pending *pending, const struct root *root) {
    bool small_store = root->page_count * PAGE_BYTES < 8 * MIB;
    return PENDING_HEAP_MAX + (small_store && is_unordered(&pending->table) ? 60 * MIB : 0);
}

void pending_make_room(struct pending *pending, const struct root *root, int folder) {
    const struct mapping_table *table = &pending->table;
    if (pending->scratch)
        pending->full = table->group_count + PENDING_ADDITIONS_MAX > SCRATCH_GROUPS ||
                        table->records.size + ADDITIONS_MAX_SIZE >= table->records.capacity;
    else if (!pending->full && pending_heap_bytes(pending) >= heap_limit(pending, root))
        pending->full = !(is_unordered(table) && leave_heap(pending, folder));
}

/* In key order, so that each page is rewritten once however many commits it takes. */
bool pending_commit(const struct pending *pending, const struct file *file, struct root *root,
                    const struct stop *stop, rekey_error *error) {
    const struct mapping_table *table = &pending->table;
    size_t count = table->group_count;
    if (!count)
        return true;
    struct sort_item *on_heap = pending->scratch ? NULL : malloc(count * sizeof *on_heap);
    struct sort_item *order = pending->scratch ? pending->scratch->order : on_heap;
    if (!order)
        return FAIL_MEMORY(error);
    prefer_huge_pages(on_heap, on_heap ? count * sizeof *on_heap : 0);
    mapping_table_list(table, order);
    sort_items(order, count, table->records.data, stop);

    struct sorted_groups groups = {table->records.data, order, order + count};
    struct transaction transaction = {file, .root = *root};
    bool ok = stop_check(stop, error);
    while (ok && groups.next < groups.end)
        ok = merge_groups(&transaction, &groups, stop, error) &&
             transaction_commit(&transaction, error);
    if (ok)
        *root = transaction.root;
    transaction_free(&transaction);
    free(on_heap);
    return ok;
}

void pending_free(struct pending *pending) {
    mapping_table_free(&pending->table);
    if (pending->scratch)
        munmap(pending->scratch, sizeof *pending->scratch);
    *pending = (struct pending){0};
}
