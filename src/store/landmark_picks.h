/* A few of the mappings that claims have settled, chosen as the likeliest to be missing from an
 * older copy of the store. Start from zeros. Not thread-safe. */
#pragma once

#include "store/mapping.h"

enum landmark_role {
    LANDMARK_CREATED,
    LANDMARK_ADOPTED, /* created, with a UUID that was given */
    LANDMARK_SEEN,
    LANDMARK_HIGHEST, /* of its kind; IDs are mostly counted up, so it is among the newest */
    LANDMARK_ROLES
};

struct landmark_pick {
    enum landmark_role role;
    struct uuid uuid;
    char key[KEY_MAX_SIZE]; /* with an empty ID if there is none yet */
};

struct landmark_picks {
    uint64_t version; /* rises with each addition */
    struct landmark_pick items[12];
};

/* The mappings are settled. With `adopting`, only those that were created count. */
void landmark_picks_add(struct landmark_picks *picks, const struct mapping *mappings, size_t count,
                        bool adopting);
