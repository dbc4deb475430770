/* `rekey show`: one user and their orders, as JSON on standard output. */
#pragma once

#include "commands/orders/layout.h"

struct show_request {
    const char *table;
    const char *user, *order; /* either may be NULL */
    size_t latest;            /* 0 for all */
};

/* Prints each page as it arrives. Null stands in the place of a user who is not there. `found` is
 * of the order, if one is asked for. */
MUST_USE bool show(const struct show_request *request, const struct runtime *runtime, bool *found,
                   rekey_error *error);
