/* What the check several-shops remembers from one file of a run to the next. */
#pragma once

#include "rewrite/checks/sample.h"

#include <pthread.h>

struct shops_of_run {
    pthread_mutex_t mutex;
    struct sample shops;
    bool refused_a_file; /* for what another file holds */
};

#define SHOPS_OF_RUN_INIT \
    { .mutex = PTHREAD_MUTEX_INITIALIZER }

static inline void shops_of_run_free(struct shops_of_run *run) {
    sample_free(&run->shops);
}
