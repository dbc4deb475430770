#include "run/meter.h"

#include <math.h>

static void add_usage(struct dynamodb_usage *total, struct dynamodb *client) {
    if (!client)
        return;
    struct dynamodb_usage usage;
    dynamodb_usage(client, &usage);
    total->requests += usage.requests;
    total->retries += usage.retries;
    total->throttled += usage.throttled;
    total->read_units += usage.read_units;
    total->write_units += usage.write_units;
    histogram_merge(&total->latency, &usage.latency);
}

void meter_watch(struct meter *meter, struct dynamodb *client) {
    pthread_mutex_lock(&meter->mutex);
    add_usage(&meter->earlier, meter->client);
    meter->client = client;
    pthread_mutex_unlock(&meter->mutex);
}

void meter_read(struct meter *meter, struct dynamodb_usage *usage) {
    pthread_mutex_lock(&meter->mutex);
    *usage = meter->earlier;
    add_usage(usage, meter->client);
    pthread_mutex_unlock(&meter->mutex);
}

void meter_sample(struct meter *meter, double seconds, uint64_t rows, bool last) {
    struct dynamodb_usage usage;
    meter_read(meter, &usage);
    pthread_mutex_lock(&meter->mutex);
    if (meter->sample_count == TIMELINE_MAX) {
        meter->sample_count /= 2;
        meter->interval *= 2;
        for (size_t i = 0; i < meter->sample_count; i++)
            meter->timeline[i] = meter->timeline[2 * i + 1];
    }
    if (last || seconds >= meter->interval * (double)(meter->sample_count + 1))
        meter->timeline[meter->sample_count++] = (struct timeline_point){
            round(seconds * 1e3) / 1e3, rows, usage.requests, usage.throttled};
    pthread_mutex_unlock(&meter->mutex);
}
