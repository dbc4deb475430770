/* The store's file: pages that are trusted only through a link, and the root that they hang from.
 * docs/store.md has the format, and the argument for its safety. */
#pragma once

#include "base/buffer.h"
#include "base/uuid.h"

#include <sys/types.h>

#define MAPPINGS_FILE "mappings"
#define WITNESS_FILE "witness"

#define FAIL_DAMAGED(error, what)                                                                 \
    FAIL(error,                                                                                   \
         "it is damaged (%s); do not start a new one, but move it aside and restore a backup in " \
         "its place. `rekey export --salvage` saves what it can",                                 \
         what)

/* For a `file` that is behind what `witness` says of it. */
#define FAIL_GONE_BACK(error, file, witness)                                                    \
    FAIL(error, "it is damaged (" file " holds less than it once did); restore it from a "      \
                "backup. To accept an older copy, in which later IDs get second UUIDs, remove " \
                "the file " witness)

enum {
    FOLDER_FORMAT = 2,
    PAGE_BYTES = 4096,
    HEIGHT_MAX = 16
};

struct link {
    uint64_t page; /* 0 for none */
    uint64_t checksum;
    uint64_t mappings; /* how many it leads to */
};

/* The state of the store after one commit. */
struct root {
    char magic[8];
    uint64_t format;
    struct uuid file_id;
    uint64_t commit; /* counts from 1 */
    uint64_t page_count;
    uint64_t height;   /* the levels of branches above the leaves */
    uint64_t revision; /* of the settings */
    struct link tree, settings, free_pages;
    uint64_t checksum;
};

/* Both descriptors are borrowed. */
struct file {
    int descriptor;
    int folder;     /* where the witness is; -1 while the file is a draft */
    bool salvaging; /* so any sound root will do */
};

/* All but its `file_id`. */
struct root root_before_commits(void);

/* Makes `root`, which is zeroed or an earlier one of this file, the newest. That is durable. */
MUST_USE bool file_read_root(const struct file *file, struct root *root, rekey_error *error);

/* Quick answers, for which false means only that file_read_root() must decide. */
bool file_root_is_newest(const struct file *file, const struct root *root);
bool file_has_reached(const struct file *file, const struct root *root);

/* For a salvage, to which file_read_root() gives such a root. */
bool file_is_behind_witness(const struct file *file, const struct root *root);

/* Makes the pages that were written durable, and then `root`, as the next commit. */
MUST_USE bool file_commit(const struct file *file, struct root *root, rekey_error *error);

/* Makes the file's name durable, and gives it a witness, unless it has one. Only under the
 * write lock. */
MUST_USE bool file_ensure_witness(const struct file *file, const struct root *root,
                                  rekey_error *error);

/* On failure, see errno. */
MUST_USE bool file_write_at(int descriptor, struct slice bytes, off_t offset);

/* Whether `path`, from `folder`, leads to the open file. */
bool file_has_name(int descriptor, int folder, const char *path);

/* Gives a new file the owner and mode of another, as far as this user may: a run by root must not
 * lock the store's owner out. On failure, see errno. */
MUST_USE bool file_copy_access(int from, int to);

uint64_t page_checksum(const void *page);

/* Fails as damage unless the page is the one that was linked. But later commits reuse pages, so a
 * caller without the write lock believes that only if its root is still the newest. */
MUST_USE bool file_read_page(const struct file *file, struct link link, void *page,
                             rekey_error *error);

MUST_USE bool file_write_pages(const struct file *file, uint64_t first, struct slice pages,
                               rekey_error *error);

/* What is not in the tree is in chains of these: the settings, and the numbers of free pages. */
struct chain_page {
    struct link next;
    uint64_t size;
    char bytes[PAGE_BYTES - sizeof(struct link) - sizeof(uint64_t)];
};

/* Appends one page's bytes, and moves `link` on to the next. */
MUST_USE bool file_read_chain(const struct file *file, struct link *link, struct buffer *bytes,
                              rekey_error *error);
