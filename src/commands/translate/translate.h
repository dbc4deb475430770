/* `rekey translate`: replaces the legacy IDs in any number of files, or puts them back. */
#pragma once

#include "commands/translate/rewriting.h"

struct translate_request {
    struct words inputs;
    struct destination destination;
    struct column_options columns;
    struct store_choice store;
};

/* Fails only for what stops the whole run; each file's outcome is in the run. */
MUST_USE bool translate(struct run *run, const struct translate_request *request,
                        rekey_error *error);

/* The same for a run that has begun, one group after another. Unless it is NULL, `done_elsewhere`
 * gets whether the files of all other shards have receipts by the end. */
MUST_USE bool translate_groups(struct run *run, const struct store_choice *store,
                               struct file_group *groups, size_t count, bool *done_elsewhere,
                               rekey_error *error);
