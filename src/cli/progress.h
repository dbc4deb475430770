/* How far a run has come, as text. */
#pragma once

#include "base/buffer.h"

struct progress_figures {
    const char *step; /* or NULL for the reading of the input, in bytes */
    uint64_t total;   /* 0 if it is unknown */
    uint64_t done, rows, created, throttled, write_units;
    double seconds;
};

/* "42%, 1m 10s left, 120,000 rows/s, 31,000 created, 2 throttled", or as much as fits `width`. */
void progress_line(const struct progress_figures *progress, size_t width, struct buffer *text);

/* The same behind a bar, if there is room for one. */
void progress_bar(const struct progress_figures *progress, size_t width, bool colours,
                  struct buffer *text);
