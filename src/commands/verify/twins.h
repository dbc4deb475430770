/* Twins are rows that differ only in IDs that the store lacks. Any other row that has moved shows
 * as a difference, but twins could have changed places unseen, and a repair would then give each
 * the other's UUIDs. */
#pragma once

#include "io/sorter.h"

/* `blank` is the row with one stand-in for all UUIDs that the store lacks, and `filled` with those
 * of the translation. */
MUST_USE bool twins_add_row(struct sorter *rows, struct slice blank, struct slice filled,
                            uint64_t line, rekey_error *error);

/* Gives the lines of two twins, or leaves `lines` alone if there are none. */
MUST_USE bool twins_find(struct sorter *rows, uint64_t lines[2], rekey_error *error);
