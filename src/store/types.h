/* What store.h and both forms of store have in common. */
#pragma once

#include "base/runtime.h"
#include "store/landmark_picks.h"
#include "store/settings.h"

struct dynamodb;

enum store_mode {
    STORE_EXISTING,
    STORE_CREATE_IF_ABSENT,
    STORE_CREATE_NEW /* fails if anything is there */
};

struct store_options {
    struct runtime runtime;
    uuid_source *uuid_source;    /* NULL for uuids_generate() */
    const char *expect_identity; /* refuse any other store */
    bool salvage;                /* a scan of a folder passes over damage, and gives it as faults */
    bool direct; /* for stress tests: no reading first, no merging of calls, nothing remembered */
};

/* Who is given the picks of what has been claimed, once they are durable. One thread at a time. */
struct landmark_keeper {
    bool (*keep)(void *context, const struct settings *settings, const struct landmark_picks *picks,
                 rekey_error *error);
    void *context;
};

/* Called on one thread at a time, in no promised order. Returning false ends the scan. */
struct store_visitor {
    bool (*mapping)(void *context, const struct mapping *mapping, rekey_error *error);
    /* An entry that is no mapping of a declared kind to a UUID; `problem` names it and says why. */
    bool (*fault)(void *context, const char *problem, rekey_error *error);
    void *context;
};
