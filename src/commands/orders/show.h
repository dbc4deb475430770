/* `rekey show`: one user and their orders, as JSON on standard output. */
#pragma once

#include "commands/orders/layout.h"

struct show_request {
    const char *table;
    const char *user;
    size_t latest; /* 0 for all */
};

/* Prints each page as it arrives. If the user is not `found`, null stands in their place. */
MUST_USE bool show(const struct show_request *request, const struct runtime *runtime, bool *found,
                   rekey_error *error);
