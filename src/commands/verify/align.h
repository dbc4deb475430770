/* Decides which row of a translation stands for which expected row, so that a missing or an extra
 * one is a single difference. It is given the expected rows in order, and reads the others. */
#pragma once

#include "commands/verify/window.h"

/* Start from zeros. For one thread at a time. */
struct alignment {
    struct comparison *comparison;
    struct reader *translated;
    struct csv_chunk chunk;
    size_t next_row; /* in the chunk */

    struct window expected, actual;
    bool source_ended;
    struct sighting *sightings; /* a hash table, made at the first difference */
    uint32_t search;            /* the number of the current one */
};

/* `translated` is freshly opened. Call alignment_free() even after a failure. */
MUST_USE bool alignment_start(struct alignment *alignment, struct comparison *comparison,
                              struct reader *translated, rekey_error *error);

MUST_USE bool alignment_expect(struct alignment *alignment, struct text_row row,
                               rekey_error *error);

/* The row that the next expected one will be held against first. It is empty at the end, and while
 * the files are out of step. */
MUST_USE bool alignment_peek(struct alignment *alignment, struct slice *bytes, rekey_error *error);

MUST_USE bool alignment_finish(struct alignment *alignment, rekey_error *error);

void alignment_free(struct alignment *alignment);
