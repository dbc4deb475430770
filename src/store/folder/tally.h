/* How much the store held after its last commit, noted outside LMDB.
 *
 * LMDB falls back to an earlier commit without a word when a root page is damaged, and the IDs of
 * the later one would get second UUIDs. A store only grows, so one that holds less than its tally
 * has lost something. The tally is not synced: one that is stale or missing merely asks less. */
#pragma once

#include "base/error.h"

#define TALLY_FILE "tally"

struct tally {
    uint64_t records;
    uint64_t bytes; /* of the data file */
};

/* Creates the file if it is absent. */
MUST_USE bool tally_open(const char *folder, int *descriptor, rekey_error *error);

/* All zeros if there is none to trust. */
struct tally tally_read(int descriptor);

/* Only under the write lock. On failure, see errno. */
MUST_USE bool tally_write(int descriptor, struct tally tally);
