/* A thread that works through what others hand over, and keeps its first failure for them. */
#pragma once

#include "base/threads.h"

#include <stdatomic.h>

/* Set the first three, and start the rest from zeros. */
struct background {
    bool (*take)(void *context); /* under the monitor: claims the next piece of work, if any */
    bool (*work)(void *context, rekey_error *error);
    void *context;

    pthread_t thread;
    bool running;
    atomic_bool closing;
    struct monitor monitor; /* guards the rest, and the handing over; wake it after that */
    bool busy;
    rekey_error failure;
};

MUST_USE bool background_start(struct background *background, rekey_error *error);

/* Waits for the piece under way, and drops the rest. Accepts one that is not running. */
void background_stop(struct background *background);
