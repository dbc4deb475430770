/* `rekey verify`: checks a translation, or a store. It writes to neither. */
#pragma once

#include "commands/store_job.h"

struct verify_request {
    const char *source, *translated; /* one may be "-" */
    struct column_options columns;
    struct store_choice store;
};

/* Translates the source again, creating nothing, and holds the result against the other file. */
MUST_USE bool verify_translation(struct run *run, const struct verify_request *request,
                                 rekey_error *error);

/* Finds entries that are no mappings, and UUIDs that serve two IDs. */
MUST_USE bool verify_store(struct run *run, const struct store_choice *choice, rekey_error *error);
