/* A store of format 1, as release 0.1.0 wrote it: enough to read one, and to close it to that
 * release. Any number of threads may read, while that release writes. */
#pragma once

#include "store/folder/lmdb_reader.h"
#include "store/folder/salvage.h"

/* Replaces `text`. Gives revision 0 if the first `init` was cut short. */
MUST_USE bool format1_read_settings(const struct format1 *store, uint64_t *revision,
                                    struct buffer *text, rekey_error *error);

MUST_USE bool format1_count(const struct format1 *store, uint64_t *mappings, rekey_error *error);

MUST_USE bool format1_find(const struct format1 *store, struct mapping *mappings, size_t count,
                           rekey_error *error);

/* Fails unless it finds as many sound records, in order, as the store should have. */
MUST_USE bool format1_scan(const struct format1 *store, const struct store_visitor *visitor,
                           const struct stop *stop, rekey_error *error);

/* Visits every sound record that can be reached, and reports the gaps. */
MUST_USE bool format1_salvage(const struct format1 *store, const struct salvage *salvage,
                              const struct stop *stop, rekey_error *error);

/* The two below are only for the holder of FORMAT1_LOCK_FILE. */

/* Stores `settings` as `revision`, marked with a format that 0.1.0 refuses, even in mid-run. */
MUST_USE bool format1_seal(const struct format1 *store, uint64_t revision, struct slice settings,
                           rekey_error *error);

/* Replaces the mappings with a notice, from which 0.1.0 learns that it is too old. */
MUST_USE bool format1_retire(const struct format1 *store, rekey_error *error);
