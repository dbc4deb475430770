/* `rekey import`: adopts the mappings of exports or crosswalks, if every one of them fits. */
#pragma once

#include "commands/stores.h"

struct import_request {
    struct words inputs;
    struct store_choice store;

    /* For a crosswalk of one kind. */
    struct words ids; /* KIND=COLUMN */
    const char *uuid_column;
};

MUST_USE bool import_crosswalks(struct run *run, const struct import_request *request,
                                rekey_error *error);
