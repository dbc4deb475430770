/* Takes a file's chunks through a command's stages on a pool of threads, in bounded memory. */
#pragma once

#include "csv/reader.h"

/* Gets the context, the worker's own scratch space, and the chunk. */
typedef bool pipeline_stage(void *context, void *scratch, const struct csv_chunk *chunk,
                            rekey_error *error);

/* Any stage may be NULL. */
struct pipeline_stages {
    pipeline_stage *inspect;           /* on many chunks at once */
    pipeline_stage *admit;             /* one at a time, in order */
    pipeline_stage *transform;         /* on many at once, each after all before it were admitted */
    pipeline_stage *emit;              /* one at a time, in order */
    void (*after_emit)(void *scratch); /* on many at once, even if the run has failed meanwhile */

    size_t scratch_size;                 /* it starts as zeros */
    void (*free_scratch)(void *scratch); /* may also be called between chunks */
    size_t cells_per_row;                /* how many cells the stages keep notes on; above 0 */
    bool is_rehearsal; /* another pass will follow, and this one counts for no progress */
};

struct pool {
    const struct runtime *runtime;
    unsigned threads;   /* with none, the caller does all the work */
    size_t chunk_bytes; /* 0 to suit the threads */
};

/* Makes a pass over the file, and adds to the progress. If several chunks fail, the error is the
 * first one's. */
MUST_USE bool pipeline_run(struct pool pool, struct reader *reader,
                           const struct pipeline_stages *stages, void *context, rekey_error *error);
