/* Reads all of something, while others may commit. `root` is any that the file has had. */
#pragma once

#include "store/folder/file.h"
#include "store/types.h"

/* Replaces `text` with the settings of `root`, or of a later one, which `root` then becomes. */
MUST_USE bool scan_settings(const struct file *file, struct root *root, struct buffer *text,
                            rekey_error *error);

/* Visits at least the mappings of `root`, each once, and checks every page that is in use. */
MUST_USE bool scan_mappings(const struct file *file, struct root root,
                            const struct store_visitor *visitor, const struct stop *stop,
                            rekey_error *error);
