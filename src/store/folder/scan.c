/* A scan holds no lock, and nothing keeps its pages from being reused. Where one fails and there
 * has been a commit since, it carries on from the new root. Mappings are only ever added, so none
 * that was there at the start can be missed. */
#include "store/folder/scan.h"

#include "store/folder/node.h"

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
