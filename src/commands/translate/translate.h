/* `rekey translate`: replaces the legacy IDs in any number of files. */
#pragma once

#include "commands/store_job.h"
#include "run/file_list.h"

struct translate_request {
    struct words inputs;
    struct destination destination;
    struct column_options columns;
    struct store_choice store;
};

/* Fails only for what stops the whole run; each file's outcome is in the run. */
MUST_USE bool translate(struct run *run, const struct translate_request *request,
                        rekey_error *error);
