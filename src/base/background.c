#include "base/background.h"

static void *serve(void *context) {
    struct background *background = context;
    monitor_lock(&background->monitor);
    while (!background->closing && !background->failure.status) {
        background->busy = background->take(background->context);
        monitor_wake_all(&background->monitor);
        if (!background->busy) {
            monitor_wait(&background->monitor);
            continue;
        }
        monitor_unlock(&background->monitor);
        rekey_error error;
        bool ok = background->work(background->context, &error);
        monitor_lock(&background->monitor);
        if (!ok)
            background->failure = error;
    }
    monitor_wake_all(&background->monitor);
    monitor_unlock(&background->monitor);
    return NULL;
}

bool background_start(struct background *background, rekey_error *error) {
    background->monitor = MONITOR_INIT;
    return background->running = thread_start(&background->thread, serve, background, error);
}

void background_stop(struct background *background) {
    if (!background->running)
        return;
    background->running = false;
    monitor_lock(&background->monitor);
    background->closing = true;
    monitor_wake_all(&background->monitor);
    monitor_unlock(&background->monitor);
    pthread_join(background->thread, NULL);
}
