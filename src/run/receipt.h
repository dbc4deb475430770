/* Receipts let --resume skip a file that an earlier run finished cleanly.
 *
 * A receipt is a digest of the input, the output and the job's terms. It stands only if it is just
 * what would be written now, so any change to a size, a time or an option voids it. Receipts are
 * lines of one file, since a file for each would double the cost of translating small ones. */
#pragma once

#include "run/run.h"

/* Starts `terms` with the options that decide how a file is read. A job adds all else that shapes
 * its result, such as the store's identity. */
void receipt_start_terms(const struct run_options *options, struct buffer *terms);

/* Adds a word so that no two lists of words give the same terms. NULL differs from "". */
void receipt_add_term(struct buffer *terms, const char *label, const char *word);

/* Under --resume, marks as skipped each file whose latest receipt stands. */
MUST_USE bool receipts_skip_finished(struct run *run, struct slice terms, rekey_error *error);

/* `input` is the input's status when it was opened. Pipes get no receipt. */
MUST_USE bool receipt_write(const struct run *run, const struct run_file *file,
                            const struct stat *input, struct slice terms, rekey_error *error);
