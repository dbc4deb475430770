#include "io/storage/future.h"

#include "base/clock.h"
#include "base/stop.h"

static void *run_future(void *context) {
    struct future *future = context;
    future->succeeded = future->run(future->context, &future->failure);
    return NULL;
}

bool future_start(struct future *future, bool (*run)(void *context, rekey_error *error),
                  void *context, rekey_error *error) {
    *future = (struct future){run, .context = context};
    future->under_way = thread_start(&future->thread, run_future, future, &future->failure);
    return future->under_way || error_check_kept(&future->failure, error);
}

bool future_wait(struct future *future, const atomic_bool *abandoned, rekey_error *error) {
    while (future->under_way) {
        if (abandoned && *abandoned)
            future->cancelled = true;
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        struct timespec soon =
            clock_timespec((double)now.tv_sec + (double)now.tv_nsec / 1e9 + STOP_POLL_SECONDS);
        future->under_way = pthread_timedjoin_np(future->thread, NULL, &soon) != 0;
    }
    return future->succeeded || error_check_kept(&future->failure, error);
}

void future_cancel(struct future *future) {
    future->cancelled = true;
    if (future->under_way)
        pthread_join(future->thread, NULL);
    future->under_way = false;
}
