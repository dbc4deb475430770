/* What every command on a store has in common. */
#pragma once

#include "run/run.h"
#include "store/store.h"

struct store_choice {
    const char *location;
    const char *expect_identity; /* may be NULL */
};

/* Opens a store that exists, and names it in the report even if that fails. */
MUST_USE bool run_open_store(struct run *run, const struct store_choice *choice,
                             struct rekey_store **store, rekey_error *error);

/* Accepts NULL. */
void run_close_store(struct run *run, struct rekey_store *store);
