/* What client.c and run.c share. */
#pragma once

#include "aws/dynamodb/dispatcher.h"

struct dynamodb {
    char table[256];
    size_t concurrency;
    double retry_seconds;
    bool rate_given;
    const struct stop *stop;
    struct profile profile;
    struct endpoint endpoint;
    struct dispatcher *dispatcher;
    atomic_size_t runs;       /* in progress */
    _Atomic double new_until; /* see dynamodb_note_new_table() */

    struct credentials_source source;
    _Atomic double refresh_at; /* INFINITY for keys that do not expire */
    _Atomic double fetched_at;
    pthread_mutex_t refreshing; /* over the next */
    struct credentials credentials;
};

/* Fetches new keys if they are due and no other thread is at it. While the old ones last, a failure
 * only means another try later. */
MUST_USE bool client_refresh_keys(struct dynamodb *client, rekey_error *error);

/* For a request that was refused for its expired keys. False if there are no others to be had. */
bool client_hasten_refresh(struct dynamodb *client, double sent_at);
