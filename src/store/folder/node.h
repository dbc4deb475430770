/* A page of the tree: entries in the order of their keys.
 *
 * In a leaf, at level 0, an entry is a group. In a branch it is the lowest key under a child, and
 * the link to that child, which covers all keys up to the next entry's. */
#pragma once

#include "store/folder/file.h"
#include "store/group.h"

struct node {
    uint16_t count;
    uint16_t starts[PAGE_BYTES / sizeof(uint16_t) - 1]; /* `count` offsets, then the entries */
};

static inline const char *node_entry(const struct node *node, size_t index) {
    return (const char *)node + node->starts[index];
}

static inline struct link entry_link(const char *entry) {
    struct link link;
    memcpy(&link, entry + key_size(entry), sizeof link);
    return link;
}

static inline size_t entry_size(const char *entry, size_t level) {
    return level ? key_size(entry) + sizeof(struct link) : group_size(entry);
}

/* Whether it has entries, and each is well formed and lies within the page. */
bool node_is_sound(const struct node *node, size_t level);

/* As file_read_page(). */
MUST_USE bool node_read(const struct file *file, struct link link, size_t level, struct node *node,
                        rekey_error *error);

/* The last entry that is not above `key`, or else the first. */
size_t node_search(const struct node *node, const char *key);
