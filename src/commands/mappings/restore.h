/* `rekey restore`: makes a new store from a backup. */
#pragma once

#include "commands/stores.h"

/* A `path` of "-" is standard input. */
MUST_USE bool restore_store(struct run *run, const struct store_choice *choice, const char *path,
                            rekey_error *error);
