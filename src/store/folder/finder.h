/* Looks up committed mappings, through a bounded cache of checked pages. Thread-safe. */
#pragma once

#include "store/folder/file.h"
#include "store/mapping.h"

struct finder;

/* Borrows `file`, and reads its root. */
MUST_USE bool finder_create(const struct file *file, struct finder **finder, rekey_error *error);

/* The newest root that it has seen. */
struct root finder_root(struct finder *finder);

/* Goes by `root` from now on, if that is newer. */
void finder_advance(struct finder *finder, const struct root *root);

/* Reads the newest root into `root`, and advances to it. */
MUST_USE bool finder_refresh(struct finder *finder, struct root *root, rekey_error *error);

/* Settles those of the mappings that are stored. Nothing up to `*commit` is missed, and with
 * `refresh`, nothing that was committed before the call. */
MUST_USE bool finder_find(struct finder *finder, struct mapping *mappings, size_t count,
                          bool refresh, uint64_t *commit, rekey_error *error);

/* Accepts NULL. */
void finder_free(struct finder *finder);
