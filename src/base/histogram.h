/* Latencies in fixed memory, to within about 3%. A zeroed histogram is empty. Not thread-safe. */
#pragma once

#include "base/common.h"

#include <jansson.h>

struct histogram {
    uint64_t count;
    double longest;
    uint64_t buckets[40 * 32]; /* 32 for each doubling of nanoseconds */
};

void histogram_add(struct histogram *histogram, double seconds);

void histogram_merge(struct histogram *total, const struct histogram *part);

/* The seconds within which `fraction` of the samples fall. */
double histogram_quantile(const struct histogram *histogram, double fraction);

/* {"p50", "p90", "p99", "max"} in milliseconds, or {} without samples; NULL without memory. */
json_t *histogram_json(const struct histogram *histogram);
