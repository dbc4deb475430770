/* Runs every check on a file. A doubt that arises fails it, unless --allow names that doubt.
 *
 *     doubts_start()  then for each chunk  doubts_inspect()  doubts_admit() */
#pragma once

#include "rewrite/checks/checks.h"

extern const struct check *const CHECKS[DOUBT_COUNT];

/* Of one file. Start from zeros, and do not move it. */
struct doubts {
    struct subject subject;
    struct inquiry inquiries[DOUBT_COUNT];
};

/* On one chunk. Start from zeros; it can be used again for another. */
struct doubt_notes {
    const struct csv_chunk *chunk;
    const struct batch *batch;
    struct buffer of[DOUBT_COUNT];
    struct cell_decoder decoder;
};

/* An unknown name is wrong usage. */
MUST_USE bool doubts_check_names(struct words allowed, rekey_error *error);

/* Checks the header, and takes a pass over the first 1,000 rows, so that nothing is created from a
 * file that shows its fault there. */
MUST_USE bool doubts_start(struct doubts *doubts, struct subject subject, struct reader *reader,
                           rekey_error *error);

/* On many chunks at once. `batch` is needed only if the subject has a plan. */
MUST_USE bool doubts_inspect(struct doubts *doubts, struct doubt_notes *notes,
                             const struct csv_chunk *chunk, const struct batch *batch,
                             rekey_error *error);

/* In the order of the file. */
MUST_USE bool doubts_admit(struct doubts *doubts, struct doubt_notes *notes, rekey_error *error);

/* Appends why a doubtful ID makes a bad row, and the way out. */
void doubts_explain_id(const struct kind *kind, struct slice id, struct buffer *reason);

void doubt_notes_free(struct doubt_notes *notes);
void doubts_free(struct doubts *doubts);
