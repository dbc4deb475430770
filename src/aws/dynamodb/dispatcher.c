#include "aws/dynamodb/dispatcher.h"

#include "aws/dynamodb/pacing.h"
#include "base/clock.h"

#include <math.h>
#include <stdlib.h>

struct dispatcher {
    pthread_t thread;
    struct transport *transport;
    _Atomic time_t clock_offset;

    pthread_mutex_t mutex;  /* over the rest; released while the thread is on the network */
    struct parcels resting; /* backing off */
    struct parcels reads;   /* apart from the writes, so that they do not wait for the rate */
    struct parcels writes;
    struct parcels flying;
    size_t in_flight;
    struct pacing pacing;
    struct signer signer;
    struct dynamodb_usage usage;
    bool recalling;
    bool closing;
};

/* ---- The thread ---- */

static void return_to_sender(struct parcel *parcel) {
    struct inbox *inbox = parcel->inbox;
    monitor_lock(&inbox->monitor);
    TAILQ_INSERT_TAIL(&inbox->returned, parcel, link);
    monitor_wake_all(&inbox->monitor);
    monitor_unlock(&inbox->monitor);
}

static void enqueue(struct dispatcher *dispatcher, struct parcel *parcel, double now) {
    struct parcels *queue = parcel->not_before > now  ? &dispatcher->resting
                            : parcel->write_units > 0 ? &dispatcher->writes
                                                      : &dispatcher->reads;
    parcel->not_before = fmax(parcel->not_before, now); /* from here on, its place in line */
    TAILQ_INSERT_TAIL(queue, parcel, link);
}

static void return_recalled(struct dispatcher *dispatcher, struct parcels *parcels) {
    for (struct parcel *parcel = TAILQ_FIRST(parcels), *next; parcel; parcel = next) {
        next = TAILQ_NEXT(parcel, link);
        if (!parcel->inbox->recalled)
            continue;
        if (parcels == &dispatcher->flying) {
            transport_cancel(dispatcher->transport, &parcel->exchange);
            dispatcher->in_flight--;
        }
        TAILQ_REMOVE(parcels, parcel, link);
        return_to_sender(parcel);
    }
}

static void answer_recalls(struct dispatcher *dispatcher) {
    return_recalled(dispatcher, &dispatcher->resting);
    return_recalled(dispatcher, &dispatcher->reads);
    return_recalled(dispatcher, &dispatcher->writes);
    return_recalled(dispatcher, &dispatcher->flying);
    dispatcher->recalling = false;
}

/* Returns when the next of those that still rest is due. */
static double rouse_rested(struct dispatcher *dispatcher, double now) {
    double due = INFINITY;
    for (struct parcel *parcel = TAILQ_FIRST(&dispatcher->resting), *next; parcel; parcel = next) {
        next = TAILQ_NEXT(parcel, link);
        if (parcel->not_before > now) {
            due = fmin(due, parcel->not_before);
        } else {
            TAILQ_REMOVE(&dispatcher->resting, parcel, link);
            enqueue(dispatcher, parcel, now);
        }
    }
    return due;
}

/* The queue whose first parcel goes next, or NULL if none may go. */
static struct parcels *next_queue(struct dispatcher *dispatcher, double now) {
    const struct parcel *read = TAILQ_FIRST(&dispatcher->reads);
    const struct parcel *write = TAILQ_FIRST(&dispatcher->writes);
    if (!pacing_has_room(&dispatcher->pacing, dispatcher->in_flight))
        return NULL;
    if (write && now >= dispatcher->pacing.next_write &&
        (!read || write->not_before < read->not_before))
        return &dispatcher->writes;
    return read ? &dispatcher->reads : NULL;
}

static void launch(struct dispatcher *dispatcher, struct parcel *parcel, double now) {
    parcel->sent_at = now;
    parcel->signed_at = dispatcher_time(dispatcher);
    if (!signer_sign(&dispatcher->signer, parcel->operation, parcel->signed_at,
                     &parcel->exchange) ||
        !transport_start(dispatcher->transport, &parcel->exchange)) {
        parcel->exchange.reply.failure = CURLE_OUT_OF_MEMORY;
        return_to_sender(parcel);
        return;
    }
    pacing_charge(&dispatcher->pacing, parcel->write_units, now);
    TAILQ_INSERT_TAIL(&dispatcher->flying, parcel, link);
    dispatcher->in_flight++;
    dispatcher->usage.requests++;
}

/* Returns the seconds until time alone may let another go. */
static double launch_all(struct dispatcher *dispatcher) {
    double now = clock_now();
    double due = rouse_rested(dispatcher, now);
    for (struct parcels *queue; (queue = next_queue(dispatcher, now));) {
        struct parcel *parcel = TAILQ_FIRST(queue);
        TAILQ_REMOVE(queue, parcel, link);
        launch(dispatcher, parcel, now);
    }
    if (!TAILQ_EMPTY(&dispatcher->writes) && dispatcher->pacing.next_write > now)
        due = fmin(due, dispatcher->pacing.next_write);
    return fmin(due - now, 3600);
}

static void land_all(struct dispatcher *dispatcher) {
    double now = clock_now();
    for (struct http_exchange *ended; (ended = transport_take_ended(dispatcher->transport));) {
        struct parcel *parcel = (struct parcel *)ended;
        TAILQ_REMOVE(&dispatcher->flying, parcel, link);
        dispatcher->in_flight--;
        if (ended->reply.sends > 1) {
            dispatcher->usage.requests += ended->reply.sends - 1;
            dispatcher->usage.retries += ended->reply.sends - 1;
        }
        if (!ended->reply.failure)
            histogram_add(&dispatcher->usage.latency, now - parcel->sent_at);
        return_to_sender(parcel);
    }
}

static void *dispatch(void *context) {
    struct dispatcher *dispatcher = context;
    pthread_mutex_lock(&dispatcher->mutex);
    while (!dispatcher->closing) {
        if (dispatcher->recalling)
            answer_recalls(dispatcher);
        double seconds = launch_all(dispatcher);
        pthread_mutex_unlock(&dispatcher->mutex);
        transport_step(dispatcher->transport, seconds);
        pthread_mutex_lock(&dispatcher->mutex);
        land_all(dispatcher);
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

bool dispatcher_open(const struct endpoint *endpoint, const struct transport_options *options,
                     double write_rate, struct dispatcher **dispatcher, rekey_error *error) {
    struct dispatcher *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_MEMORY(error);
    pthread_mutex_init(&opened->mutex, NULL);
    TAILQ_INIT(&opened->resting);
    TAILQ_INIT(&opened->reads);
    TAILQ_INIT(&opened->writes);
    TAILQ_INIT(&opened->flying);
    opened->pacing = pacing_of(options->connections, write_rate);
    if (!signer_init(&opened->signer, endpoint, error) ||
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

void dispatcher_post(struct dispatcher *dispatcher, struct parcels *parcels) {
    if (TAILQ_EMPTY(parcels))
        return;
    pthread_mutex_lock(&dispatcher->mutex);
    double now = clock_now();
    for (struct parcel *parcel; (parcel = TAILQ_FIRST(parcels));) {
        TAILQ_REMOVE(parcels, parcel, link);
        enqueue(dispatcher, parcel, now);
    }
    /* With the window full, the next reply wakes the thread soon enough. */
    bool has_room = pacing_has_room(&dispatcher->pacing, dispatcher->in_flight);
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

void dispatcher_record(struct dispatcher *dispatcher, const struct parcel *parcel,
                       struct account account) {
    pthread_mutex_lock(&dispatcher->mutex);
    dispatcher->usage.retries += account.retried;
    dispatcher->usage.throttled += account.throttled;
    dispatcher->usage.read_units += account.read_units;
    dispatcher->usage.write_units += account.write_units;
    if (account.throttled)
        pacing_throttled(&dispatcher->pacing, parcel->sent_at, clock_now());
    else if (!account.retried)
        pacing_succeeded(&dispatcher->pacing);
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

double dispatcher_write_rate(struct dispatcher *dispatcher) {
    pthread_mutex_lock(&dispatcher->mutex);
    double rate = dispatcher->pacing.write_rate;
    pthread_mutex_unlock(&dispatcher->mutex);
    return rate;
}

void dispatcher_set_write_rate(struct dispatcher *dispatcher, double rate) {
    pthread_mutex_lock(&dispatcher->mutex);
    dispatcher->pacing.write_rate = rate;
    pthread_mutex_unlock(&dispatcher->mutex);
}

void dispatcher_usage(struct dispatcher *dispatcher, struct dynamodb_usage *usage) {
    pthread_mutex_lock(&dispatcher->mutex);
    *usage = dispatcher->usage;
    pthread_mutex_unlock(&dispatcher->mutex);
}
