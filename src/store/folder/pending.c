#include "store/folder/pending.h"

#include "base/threads.h"
#include "store/folder/merge.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SCRATCH_SLOTS = (1 << 24) / PENDING_SHARDS,
    SCRATCH_GROUPS = SCRATCH_SLOTS / 3 * 2,
    /* An addition may leave a record behind and begin the largest. */
    ADDITIONS_MAX_SIZE = PENDING_CLAIMS_MAX * (1 + GROUP_MAX_SIZE),
    BYTES_FOR_ONE_THREAD = 4 * MIB /* less than this sorts sooner than threads start */
};

struct scratch_file {
    uint64_t slots[SCRATCH_SLOTS];
    struct sort_item order[SCRATCH_GROUPS];
    char records[640 * MIB / PENDING_SHARDS];
};

void pending_init(struct pending *pending, int folder) {
    *pending = (struct pending){.folder = folder};
    for (size_t i = 0; i < PENDING_SHARDS; i++)
        pthread_mutex_init(&pending->shards[i].mutex, NULL);
}

/* ---- Room ---- */

static size_t heap_bytes(const struct shard *shard) {
    const struct mapping_table *table = &shard->table;
    return shard->scratch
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
static bool leave_heap(struct shard *shard, int folder) {
    struct scratch_file *scratch = shard->scratch = map_scratch_file(folder);
    if (scratch)
        mapping_table_move(
            &shard->table, scratch->slots, SCRATCH_SLOTS,
            (struct buffer){.data = scratch->records, .capacity = sizeof scratch->records});
    return scratch;
}

/* The file is slow, so it is put off while a small store leaves the finder's cache empty. */
static size_t heap_limit(const struct shard *shard, const struct root *root) {
    bool small_store = root->page_count * PAGE_BYTES < 8 * MIB;
    return (PENDING_HEAP_MAX + (small_store && is_unordered(&shard->table) ? 68 * MIB : 0)) /
           PENDING_SHARDS;
}

/* For the next call's claims. */
static bool make_room(struct shard *shard, const struct root *root, int folder) {
    const struct mapping_table *table = &shard->table;
    if (shard->scratch)
        return table->group_count + PENDING_CLAIMS_MAX <= SCRATCH_GROUPS &&
               table->records.size + ADDITIONS_MAX_SIZE < table->records.capacity;
    return heap_bytes(shard) < heap_limit(shard, root) ||
           (is_unordered(table) && leave_heap(shard, folder));
}

/* ---- Claiming ---- */

/* By the bits of the hash that a table uses last. */
static size_t shard_of(const struct address *address) {
    return (uint64_t)address->hash * PENDING_SHARDS >> 32;
}

/* Shard `i` gets the addresses from `starts[i]` to `starts[i + 1]`, in the order of the mappings.
 */
static void share_out(struct mapping *mappings, size_t count, struct address *addresses,
                      size_t starts[PENDING_SHARDS + 1]) {
    struct address unsorted[PENDING_CLAIMS_MAX];
    count = addresses_fill(unsorted, count, &mappings, mappings + count);
    for (size_t i = 0; i < count; i++)
        starts[shard_of(&unsorted[i])]++;
    for (size_t i = 0; i < PENDING_SHARDS; i++)
        starts[i + 1] += starts[i];
    while (count--)
        addresses[--starts[shard_of(&unsorted[count])]] = unsorted[count];
}

static bool claim_in_shard(struct pending *pending, struct shard *shard, const struct root *root,
                           const struct address *addresses, size_t count, rekey_error *error) {
    if (shard->full)
        return true;
    size_t before = heap_bytes(shard);
    bool ok = mapping_table_claim_all(&shard->table, addresses, count, error);
    if (!make_room(shard, root, pending->folder))
        pending->full = shard->full = true;
    pending->heap_bytes += heap_bytes(shard) - before;
    return ok;
}

bool pending_claim(struct pending *pending, const struct pending *earlier, const struct root *root,
                   struct mapping *mappings, size_t count, rekey_error *error) {
    struct address addresses[PENDING_CLAIMS_MAX];
    size_t starts[PENDING_SHARDS + 1] = {0};
    share_out(mappings, count, addresses, starts);
    bool ok = true;
    for (size_t i = 0; ok && i < PENDING_SHARDS; i++) {
        struct shard *shard = &pending->shards[i];
        const struct address *share = addresses + starts[i];
        size_t share_count = starts[i + 1] - starts[i];
        if (!share_count)
            continue;
        if (earlier)
            mapping_table_find_all(&earlier->shards[i].table, share, share_count);
        pthread_mutex_lock(&shard->mutex);
        ok = claim_in_shard(pending, shard, root, share, share_count, error);
        pthread_mutex_unlock(&shard->mutex);
    }
    return ok;
}

/* ---- Committing ---- */

struct sorting {
    const struct pending *pending;
    const struct stop *stop;
    struct sort_item *orders[PENDING_SHARDS];
    atomic_size_t next;
};

static void *sort_shards(void *context) {
    struct sorting *sorting = context;
    for (size_t i; (i = sorting->next++) < PENDING_SHARDS;) {
        const struct mapping_table *table = &sorting->pending->shards[i].table;
        mapping_table_list(table, sorting->orders[i]);
        sort_items(sorting->orders[i], table->group_count, table->records.data, sorting->stop);
    }
    return NULL;
}

/* In key order, so that each page is rewritten once however many commits it takes. */
static bool commit_sorted(const struct sorting *sorting, const struct file *file, struct root *root,
                          rekey_error *error) {
    struct sorted_run runs[PENDING_SHARDS];
    struct sorted_groups groups = {runs, .count = 0};
    for (size_t i = 0; i < PENDING_SHARDS; i++) {
        const struct mapping_table *table = &sorting->pending->shards[i].table;
        const struct sort_item *order = sorting->orders[i];
        if (table->group_count)
            sorted_groups_add(&groups, (struct sorted_run){table->records.data, order,
                                                           order + table->group_count});
    }
    struct transaction transaction = {file, .root = *root};
    bool ok = true;
    while (ok && groups.count)
        ok = merge_groups(&transaction, &groups, sorting->stop, error) &&
             transaction_commit(&transaction, error);
    if (ok)
        *root = transaction.root;
    transaction_free(&transaction);
    return ok;
}

bool pending_commit(const struct pending *pending, const struct file *file, struct root *root,
                    const struct stop *stop, rekey_error *error) {
    size_t count = 0, bytes = 0;
    for (const struct shard *shard = pending->shards; shard < pending->shards + PENDING_SHARDS;
         shard++) {
        count += shard->scratch ? 0 : shard->table.group_count;
        bytes += shard->table.records.size;
    }
    struct sort_item *on_heap = malloc((count + 1) * sizeof *on_heap), *next = on_heap;
    if (!on_heap)
        return FAIL_MEMORY(error);
    prefer_huge_pages(on_heap, count * sizeof *on_heap);
    struct sorting sorting = {pending, .stop = stop};
    for (size_t i = 0; i < PENDING_SHARDS; i++) {
        const struct shard *shard = &pending->shards[i];
        sorting.orders[i] = shard->scratch ? shard->scratch->order : next;
        next += shard->scratch ? 0 : shard->table.group_count;
    }
    threads_share(bytes < BYTES_FOR_ONE_THREAD ? 1 : size_min(threads_available(), PENDING_SHARDS),
                  sort_shards, &sorting);
    bool ok = stop_check(stop, error) && commit_sorted(&sorting, file, root, error);
    free(on_heap);
    return ok;
}

void pending_clear(struct pending *pending) {
    for (struct shard *shard = pending->shards; shard < pending->shards + PENDING_SHARDS; shard++) {
        mapping_table_free(&shard->table);
        if (shard->scratch)
            munmap(shard->scratch, sizeof *shard->scratch);
        shard->scratch = NULL;
        shard->full = false;
    }
    pending->heap_bytes = 0;
    pending->full = false;
}
