/* Finds where free text names an ID, as in "replaces Order #70964" and "/orders/70964". */
#pragma once

#include "ids/kind.h"

/* The next that stands after the kind's name, from `*offset` on, which it moves. Empty if there is
 * none. It passes over what may well be a quantity, a date or another party's number. */
struct slice mention_next(struct slice text, const struct kind *kind, size_t *offset);
