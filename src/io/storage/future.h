/* One request on a thread of its own, so that several can be under way. Start from zeros. */
#pragma once

#include "base/threads.h"

#include <stdatomic.h>

struct future {
    bool (*run)(void *context, rekey_error *error);
    void *context;
    atomic_bool cancelled; /* for `run` to heed */

    pthread_t thread;
    bool under_way, succeeded;
    rekey_error failure;
};

MUST_USE bool future_start(struct future *future, bool (*run)(void *context, rekey_error *error),
                           void *context, rekey_error *error);

/* Waits, and gives the result of the last one started. `abandoned` cancels it, and may be NULL. */
MUST_USE bool future_wait(struct future *future, const atomic_bool *abandoned, rekey_error *error);

/* Cancels it if it is under way, and waits. */
void future_cancel(struct future *future);
