/* `rekey status`: what a store knows about itself. */
#pragma once

#include "commands/stores.h"

/* Gives the document that --json prints, which the caller releases. With `read_all` it has the
 * digest, and the counts of a table too. Writes no report. */
MUST_USE bool store_status(struct run *run, const struct store_choice *choice, bool read_all,
                           json_t **status, rekey_error *error);
