/* `rekey lookup`: prints a line for each ID or UUID, which is empty if the store lacks it. */
#pragma once

#include "commands/stores.h"

struct lookup_request {
    const char *kind;       /* may be NULL in reverse; each answer then starts with its kind */
    struct words questions; /* with none, the lines of standard input */
    bool reverse;
    struct store_choice store;
};

/* Writes no report. */
MUST_USE bool look_up(struct run *run, const struct lookup_request *request, rekey_error *error);
