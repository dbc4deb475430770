/* How far a run has come. Any thread adds to it, and the display reads it. */
#pragma once

#include "base/common.h"

#include <stdatomic.h>

struct progress {
    _Atomic uint64_t bytes_total, bytes_done, rows, created;

    /* A slow step that is not measured in bytes of input. While it lasts, it is what is shown. */
    _Atomic(const char *) step;
    _Atomic uint64_t step_total, step_done;
};

/* `name` is a literal, or NULL to end the step. A `total` of 0 is unknown. Accepts NULL. */
static inline void progress_step(struct progress *progress, const char *name, uint64_t total) {
    if (!progress)
        return;
    progress->step_done = 0;
    progress->step_total = total;
    progress->step = name;
}

/* Accepts NULL. */
static inline void progress_advance(struct progress *progress, uint64_t amount) {
    if (progress)
        progress->step_done += amount;
}

/* A part of the work that one thread takes through a slow service. Set the first four. */
struct progress_piece {
    struct progress *progress;
    _Atomic uint64_t *done; /* its `bytes_done` or `step_done` */
    uint64_t size, rows;
    uint64_t size_counted, rows_counted;
};

/* Says which piece this thread's progress_reach() is about; NULL for none. */
void progress_work_on(struct progress_piece *piece);

/* Counts that share of the thread's piece as done, unless more has been. */
void progress_reach(size_t done, size_t total);

void progress_finish_piece(struct progress_piece *piece);
