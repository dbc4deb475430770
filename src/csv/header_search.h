/* Looks through the first rows of a file for its header. */
#pragma once

#include "csv/chunker.h"
#include "csv/header.h"

/* Finds the first of the first 100 rows that has all the wanted columns. `delimiter` is 0 to try
 * the usual ones. The header must be zeroed, and freed even after a failure. */
MUST_USE bool header_find(struct chunker *chunker, char delimiter, struct words wanted,
                          struct csv_header *header, rekey_error *error);

/* For a file with no header: the first row that is not blank gives the number of columns. */
MUST_USE bool header_number_columns(struct chunker *chunker, char delimiter,
                                    struct csv_header *header, rekey_error *error);
