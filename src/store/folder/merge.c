/* One walk in key order, which enters only the pages that gain something. Their entries, old and
 * new, flow into a queue for each level, from which new pages are cut. So neighbouring pages that
 * change together come out full, and a subtree that does not change costs only its link. */
#include "store/folder/merge.h"

#include "store/folder/node.h"

#include <stdlib.h>

enum {
    NODE_ROOM = PAGE_BYTES - offsetof(struct node, starts),
    RELEASED_PAGES_MAX = 4096,
    QUEUE_BYTES = 2 * NODE_ROOM + GROUP_MAX_SIZE
};

/* It holds up to two pages' worth, so that the last two can share what is left. */
struct queue {
    size_t count;
    size_t changed; /* how many there are up to the last that is new */
    uint16_t starts[QUEUE_BYTES / sizeof(struct uuid)]; /* and then the end */
    char bytes[QUEUE_BYTES];
};

struct merge {
    struct transaction *transaction;
    struct sorted_groups *groups;
    const struct stop *stop;
    size_t top; /* the highest level that has had an entry */
    struct queue queues[HEIGHT_MAX + 1];
};

/* ---- Cutting pages ---- */

/* The room in a page that the first `count` entries need. */
static size_t room_for(const struct queue *queue, size_t count) {
    return queue->starts[count] + count * sizeof *queue->starts;
}

static size_t count_within(const struct queue *queue, size_t room) {
    size_t count = 1;
    while (count < queue->count && room_for(queue, count + 1) <= room)
        count++;
    return count;
}

/* Moves the first `count` entries into `node`, which is zeroed, and counts their mappings. */
static uint64_t fill_node(struct queue *queue, size_t count, size_t level, struct node *node) {
    size_t head = (1 + count) * sizeof *node->starts, size = queue->starts[count];
    uint64_t mappings = 0;
    node->count = (uint16_t)count;
    memcpy((char *)node + head, queue->bytes, size);
    for (size_t i = 0; i < count; i++) {
        node->starts[i] = (uint16_t)(head + queue->starts[i]);
        const char *entry = queue->bytes + queue->starts[i];
        mappings += level ? entry_link(entry).mappings : count_bits(group_members(entry));
    }
    memmove(queue->bytes, queue->bytes + size, queue->starts[queue->count] - size);
    queue->count -= count;
    queue->changed -= size_min(queue->changed, count);
    for (size_t i = 0; i <= queue->count; i++)
        queue->starts[i] = (uint16_t)(queue->starts[i + count] - size);
    return mappings;
}

static bool enqueue(struct merge *merge, size_t level, const char *entry, bool changed,
                    rekey_error *error);

static bool cut_page(struct merge *merge, size_t level, size_t count, rekey_error *error) {
    if (level == HEIGHT_MAX)
        return FAIL(error, "it is full");
    struct node node = {0};
    struct link link = {.mappings = fill_node(&merge->queues[level], count, level, &node)};
    if (!stop_check(merge->stop, error) ||
        !transaction_write(merge->transaction, &node, &link, error))
        return false;
    char entry[KEY_MAX_SIZE + sizeof link];
    const char *lowest = node_entry(&node, 0);
    memcpy(mempcpy(entry, lowest, key_size(lowest)), &link, sizeof link);
    return enqueue(merge, level + 1, entry, true, error);
}

static bool enqueue(struct merge *merge, size_t level, const char *entry, bool changed,
                    rekey_error *error) {
    struct queue *queue = &merge->queues[level];
    size_t start = queue->starts[queue->count], size = entry_size(entry, level);
    memcpy(queue->bytes + start, entry, size);
    queue->starts[++queue->count] = (uint16_t)(start + size);
    queue->changed = changed ? queue->count : queue->changed;
    merge->top = size_max(merge->top, level);
    return room_for(queue, queue->count) <= 2 * NODE_ROOM ||
           cut_page(merge, level, count_within(queue, NODE_ROOM), error);
}

/* What is too much for one page is halved, or else cut after the last new entry: the next one will
 * probably follow that, and rising IDs would otherwise leave every page half empty. */
static bool drain(struct merge *merge, size_t level, rekey_error *error) {
    struct queue *queue = &merge->queues[level];
    while (queue->count) {
        size_t count = count_within(queue, NODE_ROOM);
        if (count < queue->count) {
            size_t half = count_within(queue, room_for(queue, queue->count) / 2);
            count = size_min(count, size_max(half, queue->changed));
        }
        if (!cut_page(merge, level, count, error))
            return false;
    }
    return true;
}

/* ---- The new groups ---- */

static const char *next_group(const struct sorted_run *run) {
    return run->bytes + run->next->offset;
}

void sorted_groups_add(struct sorted_groups *groups, struct sorted_run run) {
    struct sorted_run *place = groups->runs + groups->count++;
    for (; place > groups->runs && key_compare(next_group(place - 1), next_group(&run)) < 0;
         place--)
        *place = place[-1];
    *place = run;
}

static void pass_group(struct sorted_groups *groups) {
    struct sorted_run run = groups->runs[--groups->count];
    if (++run.next == run.end)
        return;
    const char *ahead = run.bytes + run.next[run.end - run.next > 4 ? 4 : 0].offset;
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + 63);
    sorted_groups_add(groups, run);
}

/* The next new group, if there is one below `limit`, which may be NULL for no limit. */
static const char *group_below(const struct merge *merge, const char *limit) {
    const struct sorted_groups *groups = merge->groups;
    const char *group = groups->count ? next_group(&groups->runs[groups->count - 1]) : NULL;
    return group && (!limit || key_compare(group, limit) < 0) ? group : NULL;
}

/* ---- The walk ---- */

static bool take_groups_below(struct merge *merge, const char *limit, rekey_error *error) {
    for (const char *group; (group = group_below(merge, limit)); pass_group(merge->groups))
        if (!enqueue(merge, 0, group, true, error))
            return false;
    return true;
}

static bool merge_group(struct merge *merge, const char *old, rekey_error *error) {
    if (!take_groups_below(merge, old, error))
        return false;
    const char *added = group_below(merge, NULL);
    if (!added || key_compare(added, old) != 0)
        return enqueue(merge, 0, old, false, error);
    if (group_members(added) & group_members(old))
        return FAIL_DAMAGED(error, "a mapping appeared without the write lock");
    pass_group(merge->groups);
    char both[GROUP_MAX_SIZE];
    memcpy(both, old, group_size(old));
    for (uint32_t left = group_members(added); left; left &= left - 1) {
        unsigned member = (unsigned)lowest_bit(left);
        group_insert(both, member, added + group_offset_of(added, member));
    }
    return enqueue(merge, 0, both, true, error);
}

static bool keep_subtree(struct merge *merge, size_t level, const char *entry, rekey_error *error) {
    for (size_t below = 0; below < level; below++)
        if (!drain(merge, below, error))
            return false;
    return enqueue(merge, level, entry, false, error);
}

static bool merge_page(struct merge *merge, struct link link, size_t level, const char *limit,
                       rekey_error *error) {
    struct transaction *transaction = merge->transaction;
    struct node node;
    if (!node_read(transaction->file, link, level, &node, error))
        return false;
    transaction_release(transaction, link);
    bool ok = true;
    for (size_t i = 0; ok && i < node.count; i++) {
        const char *entry = node_entry(&node, i);
        const char *end = i + 1 < node.count ? node_entry(&node, i + 1) : limit;
        if (!level)
            ok = merge_group(merge, entry, error);
        else if (vector_count(&transaction->released) < RELEASED_PAGES_MAX &&
                 group_below(merge, end))
            ok = merge_page(merge, entry_link(entry), level - 1, end, error);
        else
            ok = keep_subtree(merge, level, entry, error);
    }
    return ok && (level || take_groups_below(merge, limit, error));
}

/* Cuts pages upwards until one link is all that is left. */
static bool finish(struct merge *merge, rekey_error *error) {
    size_t level = 0;
    for (; !level || level < merge->top || merge->queues[level].count > 1; level++)
        if (!drain(merge, level, error))
            return false;
    merge->transaction->root.tree = entry_link(merge->queues[level].bytes);
    merge->transaction->root.height = level - 1;
    return true;
}

bool merge_groups(struct transaction *transaction, struct sorted_groups *groups,
                  const struct stop *stop, rekey_error *error) {
    struct merge *merge = malloc(sizeof *merge); /* not zeroed: it is large */
    if (!merge)
        return FAIL_MEMORY(error);
    merge->transaction = transaction;
    merge->groups = groups;
    merge->stop = stop;
    merge->top = 0;
    for (struct queue *queue = merge->queues; queue <= &merge->queues[HEIGHT_MAX]; queue++)
        queue->count = queue->changed = queue->starts[0] = 0;

    const struct root *root = &transaction->root;
    bool ok = (root->tree.page ? merge_page(merge, root->tree, root->height, NULL, error)
                               : take_groups_below(merge, NULL, error)) &&
              finish(merge, error);
    free(merge);
    return ok;
}
