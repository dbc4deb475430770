/* `rekey verify`: checks a translation, or a store. */
#pragma once

#include "commands/translate/rewriting.h"
#include "run/findings.h"

struct verify_request {
    const char *source, *translated; /* two files, of which one may be "-", or two folders */
    struct column_options columns;
    struct store_choice store;
    bool repair; /* adopt the UUIDs that the translation shows for IDs that the store lacks */
};

/* Translates the source again, creating nothing, and holds the result against the other file. */
MUST_USE bool verify_translation(struct run *run, const struct verify_request *request,
                                 rekey_error *error);

/* The same for a run that has called findings_begin(). */
MUST_USE bool verify_groups(struct findings *findings, const struct store_choice *store,
                            struct file_group *groups, size_t count, bool repair,
                            rekey_error *error);

/* Finds entries that are no mappings, and UUIDs that serve two IDs. */
MUST_USE bool verify_store(struct run *run, const struct store_choice *choice, rekey_error *error);
