/* One commit in the making. Only under the write lock.
 *
 * It writes only to pages that the last commit does not use, so until its root is durable the store
 * is as it was. */
#pragma once

#include "base/vector.h"
#include "store/folder/file.h"

/* Begins with `file` and the newest `root`, and the rest zeroed. */
struct transaction {
    const struct file *file;
    struct root root;
    VECTOR(uint64_t) usable;   /* pages taken from the chain of free ones */
    VECTOR(uint64_t) released; /* pages that are free once this is committed */
    struct buffer unwritten;   /* a run of pages, which starts at `first_unwritten` */
    uint64_t first_unwritten;
};

/* Fills in the link's page and checksum. */
MUST_USE bool transaction_write(struct transaction *transaction, const void *page,
                                struct link *link, rekey_error *error);

void transaction_release(struct transaction *transaction, struct link link);

MUST_USE bool transaction_set_settings(struct transaction *transaction, uint64_t revision,
                                       struct slice text, rekey_error *error);

/* After success, it is ready to make the next commit. */
MUST_USE bool transaction_commit(struct transaction *transaction, rekey_error *error);

void transaction_free(struct transaction *transaction);
