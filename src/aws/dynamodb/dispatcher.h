/* The I/O thread. Callers post parcels; it sends each when the window and the rate allow, first
 * come first served, and returns it to its sender's inbox with whatever came back. It makes one
 * attempt and judges nothing. All calls are thread-safe, but for opening and closing. */
#pragma once

#include "aws/dynamodb/client.h"
#include "aws/signing.h"
#include "base/threads.h"

#include <sys/queue.h>

struct dispatcher;

TAILQ_HEAD(parcels, parcel);

struct inbox {
    struct monitor monitor;
    struct parcels returned;
    bool recalled; /* under the dispatcher's lock */
};

/* Belongs to the dispatcher from when it is posted until it is back in the inbox. */
struct parcel {
    struct http_exchange exchange; /* first, so that it leads back to the parcel */
    struct inbox *inbox;
    const char *operation;
    double write_units;
    double not_before;

    double sent_at;
    time_t signed_at;
    TAILQ_ENTRY(parcel) link;
};

/* What the sender made of a returned parcel. */
struct account {
    bool retried;
    bool throttled;
    double read_units;
    double write_units;
};

/* `endpoint` outlives the dispatcher, which needs credentials before the first parcel. */
MUST_USE bool dispatcher_open(const struct endpoint *endpoint,
                              const struct transport_options *options, double write_rate,
                              struct dispatcher **dispatcher, rekey_error *error);

/* Every parcel must be back. Accepts NULL. */
void dispatcher_close(struct dispatcher *dispatcher);

/* Empties the list. */
void dispatcher_post(struct dispatcher *dispatcher, struct parcels *parcels);

/* Has all the inbox's parcels returned promptly, sent or not. */
void dispatcher_recall(struct dispatcher *dispatcher, struct inbox *inbox);

/* Adds to the usage, and widens or narrows the window. */
void dispatcher_record(struct dispatcher *dispatcher, const struct parcel *parcel,
                       struct account account);

void dispatcher_set_credentials(struct dispatcher *dispatcher,
                                const struct credentials *credentials);

/* The time for signatures and expiry: this machine's, until the server has corrected it. */
time_t dispatcher_time(const struct dispatcher *dispatcher);
void dispatcher_set_time(struct dispatcher *dispatcher, time_t now);

double dispatcher_write_rate(struct dispatcher *dispatcher);
void dispatcher_set_write_rate(struct dispatcher *dispatcher, double rate);

void dispatcher_usage(struct dispatcher *dispatcher, struct dynamodb_usage *usage);
