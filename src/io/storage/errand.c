#include "io/storage/errand.h"

#include "base/clock.h"
#include "base/stop.h"

static void *run_errand(void *context) {
    struct errand *errand = context;
    errand->succeeded = errand->run(errand->context, &errand->failure);
    return NULL;
}

bool errand_start(struct errand *errand, bool (*run)(void *context, rekey_error *error),
                  void *context, rekey_error *error) {
    *errand = (struct errand){run, .context = context};
    errand->under_way = thread_start(&errand->thread, run_errand, errand, &errand->failure);
    return errand->under_way || error_check_kept(&errand->failure, error);
}

bool errand_finish(struct errand *errand, const atomic_bool *abandoned, rekey_error *error) {
    while (errand->under_way) {
        if (abandoned && *abandoned)
            errand->cancelled = true;
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        struct timespec soon =
            clock_timespec((double)now.tv_sec + (double)now.tv_nsec / 1e9 + STOP_POLL_SECONDS);
        errand->under_way = pthread_timedjoin_np(errand->thread, NULL, &soon) != 0;
    }
    return errand->succeeded || error_check_kept(&errand->failure, error);
}

void errand_drop(struct errand *errand) {
    errand->cancelled = true;
    if (errand->under_way)
        pthread_join(errand->thread, NULL);
    errand->under_way = false;
}
