#include "aws/dispatcher.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>

struct dispatcher {
    pthread_t thread;
    struct transport *transport;
    _Atomic time_t clock_offset;

    pthread_mutex_t mutex; /* over the rest; released while the thread is on the network */
    struct transfers backing_off;
    struct transfers waiting[LANE_COUNT];
    struct transfers flying;
    size_t in_flight;
    struct window window;
    struct rate_meter meters[LANE_COUNT];
    struct signer signer;
    struct aws_usage usage;
    bool recalling;
    bool closing;
};

/* ---- The thread ---- */

static void return_to_sender(struct transfer *transfer) {
    struct inbox *inbox = transfer->inbox;
    monitor_lock(&inbox->monitor);
    TAILQ_INSERT_TAIL(&inbox->returned, transfer, link);
    monitor_wake_all(&inbox->monitor);
    monitor_unlock(&inbox->monitor);
}

static void enqueue(struct dispatcher *dispatcher, struct transfer *transfer, double now) {
    struct transfers *queue = transfer->not_before > now ? &dispatcher->backing_off
                                                         : &dispatcher->waiting[transfer->lane];
    transfer->not_before = fmax(transfer->not_before, now); /* from here on, its place in line */
    TAILQ_INSERT_TAIL(queue, transfer, link);
}

static void return_recalled(struct dispatcher *dispatcher, struct transfers *transfers) {
    for (struct transfer *transfer = TAILQ_FIRST(transfers), *next; transfer; transfer = next) {
        next = TAILQ_NEXT(transfer, link);
        if (!transfer->inbox->recalled)
            continue;
        if (transfers == &dispatcher->flying) {
            transport_cancel(dispatcher->transport, &transfer->exchange);
            dispatcher->in_flight--;
        }
        TAILQ_REMOVE(transfers, transfer, link);
        return_to_sender(transfer);
    }
}

static void return_all_recalled(struct dispatcher *dispatcher) {
    return_recalled(dispatcher, &dispatcher->backing_off);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        return_recalled(dispatcher, &dispatcher->waiting[lane]);
    return_recalled(dispatcher, &dispatcher->flying);
    dispatcher->recalling = false;
}

/* Returns when the next of those that still back off is due. */
static double enqueue_due(struct dispatcher *dispatcher, double now) {
    double due = INFINITY;
    for (struct transfer *transfer = TAILQ_FIRST(&dispatcher->backing_off), *next; transfer;
         transfer = next) {
        next = TAILQ_NEXT(transfer, link);
        if (transfer->not_before > now) {
            due = fmin(due, transfer->not_before);
        } else {
            TAILQ_REMOVE(&dispatcher->backing_off, transfer, link);
            enqueue(dispatcher, transfer, now);
        }
    }
    return due;
}

/* The transfer that goes next, or NULL if none may go. */
static struct transfer *next_in_line(struct dispatcher *dispatcher, double now) {
    if (!window_has_room(&dispatcher->window, dispatcher->in_flight))
        return NULL;
    struct transfer *next = NULL;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        struct transfer *first = TAILQ_FIRST(&dispatcher->waiting[lane]);
        if (first && now >= dispatcher->meters[lane].paid_at &&
            (!next || first->not_before < next->not_before))
            next = first;
    }
    return next;
}

static bool sign(struct dispatcher *dispatcher, struct transfer *transfer) {
    transfer->signed_at = dispatcher_time(dispatcher);
    transfer->exchange.headers.size = transfer->own_headers_size;
    return !dispatcher->signer.credentials.key_id[0] ||
           signer_sign(&dispatcher->signer, &transfer->endpoint->region, transfer->signed_at,
                       &transfer->body_hash, &transfer->exchange);
}

static void launch(struct dispatcher *dispatcher, struct transfer *transfer, double now) {
    transfer->sent_at = now;
    if (!sign(dispatcher, transfer) ||
        !transport_start(dispatcher->transport, &transfer->exchange)) {
        transfer->exchange.reply.failure = CURLE_OUT_OF_MEMORY;
        return_to_sender(transfer);
        return;
    }
    meter_charge(&dispatcher->meters[transfer->lane], transfer->units, now);
    TAILQ_INSERT_TAIL(&dispatcher->flying, transfer, link);
    dispatcher->in_flight++;
    dispatcher->usage.requests++;
}

/* Returns the seconds until time alone may let another go. */
static double launch_all(struct dispatcher *dispatcher) {
    double now = clock_now();
    double due = enqueue_due(dispatcher, now);
    for (struct transfer *transfer; (transfer = next_in_line(dispatcher, now));) {
        TAILQ_REMOVE(&dispatcher->waiting[transfer->lane], transfer, link);
        launch(dispatcher, transfer, now);
    }
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        struct rate_meter *meter = &dispatcher->meters[lane];
        if (!TAILQ_EMPTY(&dispatcher->waiting[lane]) && meter->paid_at > now) {
            meter_note_wait(meter, now);
            due = fmin(due, meter->paid_at);
        }
    }
    return fmin(due - now, 3600);
}

static void return_ended(struct dispatcher *dispatcher) {
    double now = clock_now();
    for (struct http_exchange *ended; (ended = transport_take_ended(dispatcher->transport));) {
        struct transfer *transfer = (struct transfer *)ended;
        TAILQ_REMOVE(&dispatcher->flying, transfer, link);
        dispatcher->in_flight--;
        if (ended->reply.sends > 1) {
            dispatcher->usage.requests += ended->reply.sends - 1;
            dispatcher->usage.retries += ended->reply.sends - 1;
        }
        if (!ended->reply.failure)
            histogram_add(&dispatcher->usage.latency, now - transfer->sent_at);
        return_to_sender(transfer);
    }
}

static void *dispatch(void *context) {
    struct dispatcher *dispatcher = context;
    pthread_mutex_lock(&dispatcher->mutex);
    while (!dispatcher->closing) {
        if (dispatcher->recalling)
            return_all_recalled(dispatcher);
        double seconds = launch_all(dispatcher);
        pthread_mutex_unlock(&dispatcher->mutex);
        transport_step(dispatcher->transport, seconds);
        pthread_mutex_lock(&dispatcher->mutex);
        return_ended(dispatcher);
    }
    pthread_mutex_unlock(&dispatcher->mutex);
    /* Closing a TLS connection writes to it, and on this thread that cannot raise SIGPIPE. */
    transport_close(dispatcher->transport);
    return NULL;
}

/* ---- Opening and closing ---- */

static void release(struct dispatcher *dispatcher) {
    signer_free(&dispatcher->signer);
    pthread_mutex_destroy(&dispatcher->mutex);
    free(dispatcher);
}

bool dispatcher_open(const struct aws_service *service, const struct transport_options *options,
                     struct dispatcher **dispatcher, rekey_error *error) {
    struct dispatcher *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_MEMORY(error);
    pthread_mutex_init(&opened->mutex, NULL);
    TAILQ_INIT(&opened->backing_off);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        TAILQ_INIT(&opened->waiting[lane]);
    TAILQ_INIT(&opened->flying);
    opened->window = window_of(options->connections);
    if (!signer_init(&opened->signer, service, error) ||
        !transport_open(options, &opened->transport, error) ||
        !thread_start(&opened->thread, dispatch, opened, error)) {
        transport_close(opened->transport);
        release(opened);
        return false;
    }
    *dispatcher = opened;
    return true;
}

void dispatcher_close(struct dispatcher *dispatcher) {
    if (!dispatcher)
        return;
    pthread_mutex_lock(&dispatcher->mutex);
    dispatcher->closing = true;
    transport_wake(dispatcher->transport);
    pthread_mutex_unlock(&dispatcher->mutex);
    pthread_join(dispatcher->thread, NULL);
    release(dispatcher);
}

/* ---- For the senders ---- */

bool dispatcher_prepare(const struct dispatcher *dispatcher, struct transfer *transfer) {
    const struct http_exchange *exchange = &transfer->exchange;
    transfer->own_headers_size = exchange->headers.size;
    return !exchange->headers.failed && !exchange->target.failed &&
           signer_hash(&dispatcher->signer, exchange->body, &transfer->body_hash);
}

void dispatcher_post(struct dispatcher *dispatcher, struct transfers *transfers) {
    if (TAILQ_EMPTY(transfers))
        return;
    pthread_mutex_lock(&dispatcher->mutex);
    double now = clock_now();
    for (struct transfer *transfer; (transfer = TAILQ_FIRST(transfers));) {
        TAILQ_REMOVE(transfers, transfer, link);
        enqueue(dispatcher, transfer, now);
    }
    /* With the window full, the next reply wakes the thread soon enough. */
    bool has_room = window_has_room(&dispatcher->window, dispatcher->in_flight);
    pthread_mutex_unlock(&dispatcher->mutex);
    if (has_room)
        transport_wake(dispatcher->transport);
}

void dispatcher_recall(struct dispatcher *dispatcher, struct inbox *inbox) {
    pthread_mutex_lock(&dispatcher->mutex);
    inbox->recalled = true;
    dispatcher->recalling = true;
    pthread_mutex_unlock(&dispatcher->mutex);
    transport_wake(dispatcher->transport);
}

void dispatcher_record(struct dispatcher *dispatcher, struct attempt attempt) {
    pthread_mutex_lock(&dispatcher->mutex);
    dispatcher->usage.retries += attempt.retried;
    dispatcher->usage.throttled += attempt.throttled;
    dispatcher->usage.units[attempt.lane] += attempt.units;
    struct rate_meter *meter = &dispatcher->meters[attempt.lane];
    if (meter->rate > 0 && attempt.extra_units != 0) {
        meter_charge(meter, attempt.extra_units, clock_now());
        transport_wake(dispatcher->transport);
    }
    if (attempt.throttled)
        window_cut(&dispatcher->window, attempt.sent_at, clock_now());
    else if (!attempt.retried)
        window_widen(&dispatcher->window);
    pthread_mutex_unlock(&dispatcher->mutex);
}

void dispatcher_set_credentials(struct dispatcher *dispatcher,
                                const struct credentials *credentials) {
    pthread_mutex_lock(&dispatcher->mutex);
    signer_set_credentials(&dispatcher->signer, credentials);
    pthread_mutex_unlock(&dispatcher->mutex);
}

time_t dispatcher_time(const struct dispatcher *dispatcher) {
    return time(NULL) + dispatcher->clock_offset;
}

void dispatcher_set_time(struct dispatcher *dispatcher, time_t now) {
    dispatcher->clock_offset = now - time(NULL);
}

struct rate_meter dispatcher_meter(struct dispatcher *dispatcher, enum lane lane) {
    pthread_mutex_lock(&dispatcher->mutex);
    struct rate_meter meter = dispatcher->meters[lane];
    pthread_mutex_unlock(&dispatcher->mutex);
    return meter;
}

void dispatcher_set_rate(struct dispatcher *dispatcher, enum lane lane, double rate) {
    pthread_mutex_lock(&dispatcher->mutex);
    meter_set_rate(&dispatcher->meters[lane], rate, clock_now());
    pthread_mutex_unlock(&dispatcher->mutex);
    transport_wake(dispatcher->transport);
}

void dispatcher_usage(struct dispatcher *dispatcher, struct aws_usage *usage) {
    pthread_mutex_lock(&dispatcher->mutex);
    *usage = dispatcher->usage;
    pthread_mutex_unlock(&dispatcher->mutex);
}
