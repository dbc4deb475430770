/* What a run asks of DynamoDB, through however many clients, and its course over time. */
#pragma once

#include "aws/dynamodb/client.h"

#include <pthread.h>

enum {
    TIMELINE_MAX = 200
};

/* Each figure is counted from the start. */
struct timeline_point {
    double seconds;
    uint64_t rows, requests, throttled;
};

/* Start from METER_INIT. Thread-safe. */
struct meter {
    pthread_mutex_t mutex;
    struct dynamodb *client;
    struct dynamodb_usage earlier; /* of the clients before it */
    struct timeline_point timeline[TIMELINE_MAX];
    size_t sample_count;
    double interval;
};

#define METER_INIT \
    { .mutex = PTHREAD_MUTEX_INITIALIZER, .interval = 0.2 }

/* Takes the place of the client before. Give NULL before that is closed. */
void meter_watch(struct meter *meter, struct dynamodb *client);

void meter_read(struct meter *meter, struct dynamodb_usage *usage);

/* Adds to the timeline, if a sample is due or this is the `last`. */
void meter_sample(struct meter *meter, double seconds, uint64_t rows, bool last);
