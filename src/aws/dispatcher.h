/* The I/O thread. Callers post transfers; it sends each when the window and its lane's rate allow,
 * first come first served, and returns it to its sender's inbox with whatever came back. It makes
 * one attempt and judges nothing. All calls are thread-safe, but for opening and closing. */
#pragma once

#include "aws/pacing.h"
#include "aws/signing.h"
#include "base/histogram.h"
#include "base/threads.h"

#include <sys/queue.h>

struct dispatcher;

TAILQ_HEAD(transfers, transfer);

struct inbox {
    struct monitor monitor; /* taken within the dispatcher's lock, never around it */
    struct transfers returned;
    bool recalled; /* under the dispatcher's lock */
};

/* Belongs to the dispatcher from when it is posted until it is back in the inbox. */
struct transfer {
    struct http_exchange exchange; /* first, so that it leads back to the transfer */
    size_t own_headers_size;       /* the rest are the last signature's */
    struct digest body_hash;
    const struct endpoint *endpoint;
    struct inbox *inbox;
    enum lane lane;
    double units;
    double not_before;

    double sent_at;
    time_t signed_at;
    TAILQ_ENTRY(transfer) link;
};

/* What the sender made of a returned transfer. */
struct attempt {
    double sent_at;
    enum lane lane;
    double units;       /* that it cost */
    double extra_units; /* beyond what was expected; may be negative */
    bool retried;
    bool throttled;
};

struct aws_usage {
    uint64_t requests; /* every attempt */
    uint64_t retries;
    uint64_t throttled;
    double units[LANE_COUNT];
    struct histogram latency;
};

/* Requests are signed for `service` once there are credentials. */
MUST_USE bool dispatcher_open(const struct aws_service *service,
                              const struct transport_options *options,
                              struct dispatcher **dispatcher, rekey_error *error);

/* Every transfer must be back. Accepts NULL. */
void dispatcher_close(struct dispatcher *dispatcher);

/* For a transfer whose exchange has a new request; does the slow part of signing it. */
MUST_USE bool dispatcher_prepare(const struct dispatcher *dispatcher, struct transfer *transfer);

/* Empties the list. */
void dispatcher_post(struct dispatcher *dispatcher, struct transfers *transfers);

/* Has all the inbox's transfers returned promptly, sent or not. */
void dispatcher_recall(struct dispatcher *dispatcher, struct inbox *inbox);

/* Adds to the usage, settles the cost, and widens or narrows the window. */
void dispatcher_record(struct dispatcher *dispatcher, struct attempt attempt);

void dispatcher_set_credentials(struct dispatcher *dispatcher,
                                const struct credentials *credentials);

/* The time for signatures and expiry: this machine's, until the server has corrected it. */
time_t dispatcher_time(const struct dispatcher *dispatcher);
void dispatcher_set_time(struct dispatcher *dispatcher, time_t now);

struct rate_meter dispatcher_meter(struct dispatcher *dispatcher, enum lane lane);
void dispatcher_set_rate(struct dispatcher *dispatcher, enum lane lane, double rate);

void dispatcher_usage(struct dispatcher *dispatcher, struct aws_usage *usage);
