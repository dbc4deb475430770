#include "store/folder/node.h"

static bool entry_is_sound(const struct node *node, size_t index, size_t level) {
    size_t start = node->starts[index];
    if (start + KEY_HEAD_SIZE > PAGE_BYTES)
        return false;
    const char *entry = node_entry(node, index);
    size_t size = key_size(entry);
    return size <= KEY_MAX_SIZE && start + size + sizeof(uint32_t) <= PAGE_BYTES &&
           start + entry_size(entry, level) <= PAGE_BYTES &&
           (level || (group_members(entry) && !(group_members(entry) >> GROUP_SPAN)));
}

HOT_LOOP bool node_is_sound(const struct node *node, size_t level) {
    if (!node->count || node->count > COUNT_OF(node->starts))
        return false;
    for (size_t i = 0; i < node->count; i++)
        if (!entry_is_sound(node, i, level))
            return false;
    return true;
}

bool node_read(const struct file *file, struct link link, size_t level, struct node *node,
               rekey_error *error) {
    return file_read_page(file, link, node, error) &&
           (node_is_sound(node, level) || FAIL_DAMAGED(error, "a page is malformed"));
}

/* Each step would wait for memory in turn, so the entries for three steps are asked for at once. */
HOT_LOOP size_t node_search(const struct node *node, const char *key) {
    size_t low = 0;
    for (size_t count = node->count; count > 1;) {
        size_t stride = (count + 7) / 8, end = low + count;
        for (size_t i = low; i < end; i += stride)
            __builtin_prefetch(node_entry(node, i));
        for (size_t strides = 4; strides; strides /= 2) {
            size_t next = low + strides * stride;
            if (next < end && key_compare(node_entry(node, next), key) <= 0)
                low = next;
        }
        count = size_min(stride, end - low);
    }
    return low;
}
