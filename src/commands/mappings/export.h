/* `rekey export`: writes every mapping of a store as a crosswalk, sorted by kind and ID. */
#pragma once

#include "commands/stores.h"

/* A `path` of "-" is standard output. */
MUST_USE bool export_store(struct run *run, const struct store_choice *choice, const char *path,
                           rekey_error *error);
