/* The right to write to a file, among processes and among handles of one process. It belongs to the
 * open file, so no process ID matters, and the kernel releases it however its holder ends. */
#pragma once

#include "base/runtime.h"

/* When a wait that begins now is to be given up. */
double write_lock_deadline(const struct runtime *runtime);

/* Fails with REKEY_TRY_LATER at `deadline`. */
MUST_USE bool write_lock_acquire(int descriptor, double deadline, const struct stop *stop,
                                 rekey_error *error);

bool write_lock_is_wanted(int descriptor);

/* Never leave this to close(): a forked child may share the open file. */
void write_lock_release(int descriptor);
