/* A client for one service: its connections, its keys and its limits. tasks.h sends requests
 * through it, from any number of threads.
 *
 *   callers' threads:  build requests, judge replies, decide on retries       (tasks.c)
 *   one I/O thread:    keeps to the window and the rates, signs, and sends    (dispatcher.c)
 *
 * Lost, damaged and throttled attempts are sent again unchanged, so the server may see any request
 * more than once. */
#pragma once

#include "aws/credentials/source.h"
#include "aws/dispatcher.h"

struct aws_client_options {
    const struct aws_service *service;
    const struct aws_settings *settings;
    const struct credentials_source *source; /* NULL to sign nothing */
    struct fetch_terms terms;                /* also for this client's own requests */
    size_t concurrency;
    bool is_local;    /* an agent on this host: never behind a proxy, and quick to answer */
    bool is_optional; /* may well not be there, so silence from the start is not retried long */
};

struct aws_client {
    struct aws_client_options options;
    struct dispatcher *dispatcher;
    atomic_size_t groups;     /* of tasks, in progress */
    atomic_bool resolved;     /* the host's name, at least once */
    atomic_bool answered;     /* at least once */
    atomic_bool timed_out;    /* the last attempt, after its request had left */
    _Atomic double new_until; /* till then, VERDICT_NOT_FOUND is retried */

    pthread_mutex_t refreshing; /* held by the one thread that fetches keys; over the next */
    time_t expiry;
    _Atomic double fetched_at;
    _Atomic double refresh_at; /* INFINITY for keys that do not expire */
    atomic_bool keys_refused;
};

/* Fetches the first keys. All that the options point to is borrowed. */
MUST_USE bool aws_client_open(const struct aws_client_options *options, struct aws_client **client,
                              rekey_error *error);

/* Accepts NULL. */
void aws_client_close(struct aws_client *client);

/* Fetches new keys if they are due and no other thread is at it. A failure only means another try
 * later, unless the service has refused the old ones. */
MUST_USE bool aws_client_refresh_keys(struct aws_client *client, rekey_error *error);

/* For a request that was refused for its expired keys. False if there are no others to be had. */
bool aws_client_hasten_refresh(struct aws_client *client, double sent_at);
