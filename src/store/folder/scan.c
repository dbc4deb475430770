/* A scan holds no lock, and nothing keeps its pages from being reused. Where one fails and there
 * has been a commit since, it carries on from the new root. Mappings are only ever added, so none
 * that was there at the start can be missed. */
#include "store/folder/scan.h"

#include "base/text.h"
#include "store/folder/node.h"

#include <stdio.h>

struct scan {
    const struct file *file;
    const struct store_visitor *visitor;
    const struct stop *stop;
    bool page_failed;
    uint64_t visited;
    char last[KEY_MAX_SIZE]; /* the key of the last group visited */
};

/* After a page has failed: whether there is a newer root to try. If not, the failure stands. */
static bool catch_up(const struct file *file, struct root *root, rekey_error *error) {
    uint64_t failed = root->commit;
    return file_read_root(file, root, error) && root->commit > failed;
}

static bool read_whole_chain(const struct file *file, struct link link, struct buffer *bytes,
                             rekey_error *error) {
    buffer_clear(bytes);
    while (link.page)
        if (!file_read_chain(file, &link, bytes, error))
            return false;
    return true;
}

bool scan_settings(const struct file *file, struct root *root, struct buffer *text,
                   rekey_error *error) {
    while (!read_whole_chain(file, root->settings, text, error))
        if (!catch_up(file, root, error))
            return false;
    return true;
}

static bool visit_group(struct scan *scan, const char *group, rekey_error *error) {
    if (scan->visited && key_compare(group, scan->last) <= 0)
        return true;
    memcpy(scan->last, group, key_size(group));
    for (uint32_t left = group_members(group); left; left &= left - 1, scan->visited++) {
        char room[KEY_MAX_SIZE];
        struct mapping mapping = group_mapping(group, (unsigned)__builtin_ctz(left), room);
        if (!scan->visitor->mapping(scan->visitor->context, &mapping, error))
            return false;
    }
    return true;
}

static bool visit_page(struct scan *scan, struct link link, size_t level, rekey_error *error) {
    struct node node;
    scan->page_failed = !node_read(scan->file, link, level, &node, error);
    bool ok = !scan->page_failed && stop_check(scan->stop, error);
    for (size_t i = ok && scan->visited ? node_search(&node, scan->last) : 0; ok && i < node.count;
         i++)
        ok = level ? visit_page(scan, entry_link(node_entry(&node, i)), level - 1, error)
                   : visit_group(scan, node_entry(&node, i), error);
    return ok;
}

static bool check_free_pages(const struct file *file, struct root *root, rekey_error *error) {
    struct buffer numbers = {0};
    bool ok;
    do
        ok = read_whole_chain(file, root->free_pages, &numbers, error);
    while (!ok && catch_up(file, root, error));
    buffer_free(&numbers);
    return ok;
}

bool scan_mappings(const struct file *file, struct root root, const struct store_visitor *visitor,
                   const struct stop *stop, rekey_error *error) {
    struct scan scan = {file, visitor, .stop = stop};
    uint64_t expected = root.tree.mappings;
    while (root.tree.page && !visit_page(&scan, root.tree, root.height, error))
        if (!scan.page_failed || !catch_up(file, &root, error))
            return false;
    return (scan.visited >= expected || FAIL_DAMAGED(error, "some mappings cannot be reached")) &&
           check_free_pages(file, &root, error);
}

/* ---- Salvaging ---- */

/* The page covers the keys from `from` to `to`. */
static bool salvage_page(struct scan *scan, const struct salvage *salvage, struct link link,
                         size_t level, const char *from, const char *to, rekey_error *error) {
    struct node node;
    if (!node_read(scan->file, link, level, &node, error))
        return salvage_report_loss(salvage, counted(link.mappings, "mapping").text, from, to,
                                   error);
    bool ok = stop_check(scan->stop, error);
    for (size_t i = 0; ok && i < node.count; i++) {
        const char *entry = node_entry(&node, i);
        const char *next = i + 1 < node.count ? node_entry(&node, i + 1) : to;
        ok = level ? salvage_page(scan, salvage, entry_link(entry), level - 1, entry, next, error)
                   : visit_group(scan, entry, error);
    }
    return ok;
}

bool scan_salvage(const struct file *file, struct root root, const struct salvage *salvage,
                  const struct stop *stop, rekey_error *error) {
    struct scan scan = {file, salvage->visitor, .stop = stop};
    return (!file_is_behind_witness(file, &root) ||
            salvage_report_loss(salvage, "the latest mappings, anywhere", NULL, NULL, error)) &&
           (!root.tree.page ||
            salvage_page(&scan, salvage, root.tree, root.height, NULL, NULL, error));
}

/* ---- Counting ---- */

/* No key in the page is beyond the kind `last_kind`. */
static bool count_page(const struct file *file, struct link link, size_t level, size_t last_kind,
                       uint64_t counts[KINDS_MAX], rekey_error *error) {
    struct node node;
    bool ok = node_read(file, link, level, &node, error);
    for (size_t i = 0; ok && i < node.count; i++) {
        const char *entry = node_entry(&node, i);
        size_t kind = mapping_from_key(entry).kind;
        size_t next =
            i + 1 < node.count ? mapping_from_key(node_entry(&node, i + 1)).kind : last_kind;
        if (kind >= KINDS_MAX)
            return FAIL_DAMAGED(error, "a page is malformed");
        if (level && kind != next)
            ok = count_page(file, entry_link(entry), level - 1, next, counts, error);
        else
            counts[kind] += level ? entry_link(entry).mappings : count_bits(group_members(entry));
    }
    return ok;
}

bool scan_counts(const struct file *file, struct root root, uint64_t counts[KINDS_MAX],
                 rekey_error *error) {
    /* Kind 0 sorts last. */
    while (root.tree.page && !count_page(file, root.tree, root.height, 0, counts, error)) {
        memset(counts, 0, KINDS_MAX * sizeof *counts);
        if (!catch_up(file, &root, error))
            return false;
    }
    return true;
}
