/* The orders from which `translate` has set a row aside, going by its notes in the work folder. The
 * store that it used is asked for their UUIDs, and nothing is created. Each row takes 24 bytes. */
#pragma once

#include "commands/translate/set_aside.h"

struct incomplete_order {
    uint64_t hash; /* of its ID; first, for by_hash() */
    uint64_t line;
    uint32_t note;
    bool certain;
};

struct incomplete_note {
    const char *path, *input;
};

/* Start from zeros. */
struct incomplete_orders {
    VECTOR(struct incomplete_order) orders;
    VECTOR(struct incomplete_note) notes;
    struct arena text;
};

struct incomplete_search {
    const struct runtime *runtime;
    const char *order_column;
    bool (*applies)(const void *context, const struct set_aside_note *note);
    const void *context;
};

/* Call incomplete_orders_free() even after a failure. */
MUST_USE bool incomplete_orders_find(struct incomplete_orders *found,
                                     const struct incomplete_search *search, rekey_error *error);

/* If the order is one of them, appends why and what to do. */
bool incomplete_orders_explain(const struct incomplete_orders *found, struct slice order,
                               struct buffer *reason);

void incomplete_orders_free(struct incomplete_orders *found);
