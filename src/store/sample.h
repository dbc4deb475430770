/* A few of the mappings that claims have settled, chosen as the likeliest to be missing from an
 * older copy of the store. A zeroed sample is empty. Not thread-safe. */
#pragma once

#include "store/mapping.h"

enum sample_role {
    SAMPLE_CREATED,
    SAMPLE_ADOPTED, /* created, with a UUID that was given */
    SAMPLE_SEEN,
    SAMPLE_HIGHEST, /* of its kind; IDs are mostly counted up, so it is among the newest */
    SAMPLE_ROLES
};

struct sampled {
    enum sample_role role;
    struct uuid uuid;
    char key[KEY_MAX_SIZE]; /* with an empty ID if there is none yet */
};

struct claim_sample {
    uint64_t version; /* rises with each addition */
    struct sampled items[12];
};

/* The mappings are settled. With `adopting`, only those that were created count. */
void claim_sample_add(struct claim_sample *sample, const struct mapping *mappings, size_t count,
                      bool adopting);
