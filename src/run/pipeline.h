/* Takes a file's chunks through a job's stages on a pool of threads, in bounded memory. */
#pragma once

#include "run/run.h"

/* Gets the job, the worker's own scratch space, and the chunk. */
typedef bool pipeline_stage(void *job, void *scratch, const struct csv_chunk *chunk,
                            rekey_error *error);

/* Any stage may be NULL. */
struct pipeline_stages {
    pipeline_stage *inspect;   /* on many chunks at once */
    pipeline_stage *admit;     /* one at a time, in order */
    pipeline_stage *transform; /* on many at once, each after all before it were admitted */
    pipeline_stage *emit;      /* one at a time, in order */

    size_t scratch_size;                 /* it starts as zeros */
    void (*free_scratch)(void *scratch); /* may also be called between chunks */
    size_t cells_per_row;                /* how many cells the stages keep notes on; above 0 */
};

/* Makes the reader's last pass, and adds to the run's progress. With no `threads`, the caller does
 * all the work. If several chunks fail, the error is the first one's. */
MUST_USE bool pipeline_run(struct run *run, struct reader *reader, unsigned threads,
                           const struct pipeline_stages *stages, void *job, rekey_error *error);
