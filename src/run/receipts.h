/* Receipts let --resume skip a file that an earlier run finished cleanly.
 *
 * A receipt is a digest of the versions of the input and the output, and of the terms: all options
 * that shape the result. It stands only if it is just what would be written now. Receipts are lines
 * of one file, since a file for each would double the cost of translating small ones. Those of
 * outputs in S3 lie beside the outputs, since a worker's own folder may not outlive it. */
#pragma once

#include "run/file_list.h"

#define RECEIPTS_NAME "receipts.txt"

struct terms {
    uint64_t purpose; /* a file has one receipt for each, such as translating and loading it */
    uint64_t digest;  /* of all else; how a file is read is added here */
};

/* No two lists of words give the same terms. NULL differs from "". */
void terms_add(struct terms *terms, const char *label, const char *word);
void terms_add_all(struct terms *terms, const char *label, struct words words);
void terms_add_number(struct terms *terms, const char *label, double number);

/* Gives OUTCOME_SKIPPED to each file that has the outcome `among` and whose latest receipt stands.
 */
MUST_USE bool receipts_skip_finished(struct file_range files, enum outcome among,
                                     struct terms terms, const struct runtime *runtime,
                                     rekey_error *error);

/* `input` is as it was when it was opened. Pipes get no receipt. */
MUST_USE bool receipt_write(const struct run_file *file, struct file_facts input,
                            struct terms terms, const struct runtime *runtime, rekey_error *error);

/* The file is no longer skipped, until it gets a new receipt. */
MUST_USE bool receipt_revoke(const struct run_file *file, uint64_t purpose,
                             const struct runtime *runtime, rekey_error *error);
