/* The right to write to an embedded store, among processes and among handles of one process.
 * LMDB has a lock of its own, but that can neither time out nor be interrupted. Under this one it
 * is always free. The kernel releases it however its holder ends. */
#pragma once

#include "base/stop.h"

#define WRITE_LOCK_FILE "write.lock"

struct write_lock {
    int descriptor; /* -1 when closed */
};

MUST_USE bool write_lock_open(struct write_lock *lock, int folder, rekey_error *error);

/* Fails with REKEY_TRY_LATER at `deadline`, a time on clock_now(). */
MUST_USE bool write_lock_acquire(struct write_lock *lock, double deadline, const struct stop *stop,
                                 rekey_error *error);

bool write_lock_is_wanted(const struct write_lock *lock);
void write_lock_release(struct write_lock *lock);

/* Releases it too. */
void write_lock_close(struct write_lock *lock);
