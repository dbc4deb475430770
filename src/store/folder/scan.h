/* Reads all of something, while others may commit. `root` is any that the file has had. */
#pragma once

#include "store/folder/file.h"
#include "store/folder/salvage.h"

/* Replaces `text` with the settings of `root`, or of a later one, which `root` then becomes. */
MUST_USE bool scan_settings(const struct file *file, struct root *root, struct buffer *text,
                            rekey_error *error);

/* Visits at least the mappings of `root`, each once, and checks every page that is in use. */
MUST_USE bool scan_mappings(const struct file *file, struct root root,
                            const struct store_visitor *visitor, const struct stop *stop,
                            rekey_error *error);

/* Visits all below the sound pages of `root`, and reports the rest. Not beside a writer. */
MUST_USE bool scan_salvage(const struct file *file, struct root root, const struct salvage *salvage,
                           const struct stop *stop, rekey_error *error);

/* Adds up the mappings of each kind, reading only the pages in which kinds meet. */
MUST_USE bool scan_counts(const struct file *file, struct root root, uint64_t counts[KINDS_MAX],
                          rekey_error *error);
