/* Looks for legacy IDs that would survive translation in another column, such as SO71774. */
#pragma once

#include "rewrite/plan.h"

/* Takes a pass over the first 1,000 rows, and fails with the names of all such columns. */
MUST_USE bool leaks_check(const struct plan *plan, struct reader *reader, rekey_error *error);
