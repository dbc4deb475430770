/* How files are to be treated. A run has one set, and each table of a job one of its own. */
#pragma once

#include "csv/reader.h"

struct reject_limit {
    uint64_t rows;
    double percent; /* counts instead, if above 0 */
};

struct expected_rows {
    bool given;
    uint64_t count;
};

struct shard {
    unsigned index, count; /* no shard if the count is 0 */
};

struct run_options {
    struct reader_options reading;
    struct reject_limit max_rejects;
    struct expected_rows expected_rows;
    struct words allowed; /* the doubts that are overruled */
    unsigned threads;
    size_t chunk_bytes; /* 0 to suit the threads */

    /* For the run as a whole. */
    const char *report, *metrics; /* may be NULL */
    struct shard shard;
    bool dry_run, resume, checksums;
};
