/* `rekey backup`: writes a store's settings and mappings as one checked file. */
#pragma once

#include "commands/stores.h"

/* A `path` of "-" is standard output. */
MUST_USE bool back_up_store(struct run *run, const struct store_choice *choice, const char *path,
                            rekey_error *error);
