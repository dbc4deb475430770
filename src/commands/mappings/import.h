/* `rekey import`: adopts the mappings of a crosswalk, if every one of them fits. */
#pragma once

#include "commands/stores.h"

/* A `path` of "-" is standard input. */
MUST_USE bool import_crosswalk(struct run *run, const struct store_choice *choice, const char *path,
                               rekey_error *error);
