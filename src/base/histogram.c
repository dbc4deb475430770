#include "base/histogram.h"

#include <math.h>

enum {
    BUCKETS_PER_DOUBLING = 32
};

void histogram_add(struct histogram *histogram, double seconds) {
    size_t bucket = (size_t)(log2(fmax(seconds * 1e9, 1)) * BUCKETS_PER_DOUBLING);
    histogram->buckets[size_min(bucket, COUNT_OF(histogram->buckets) - 1)]++;
    histogram->count++;
    histogram->longest = fmax(histogram->longest, seconds);
}

void histogram_merge(struct histogram *total, const struct histogram *part) {
    for (size_t i = 0; i < COUNT_OF(total->buckets); i++)
        total->buckets[i] += part->buckets[i];
    total->count += part->count;
    total->longest = fmax(total->longest, part->longest);
}

double histogram_quantile(const struct histogram *histogram, double fraction) {
    uint64_t seen = 0;
    size_t bucket = 0;
    while ((double)seen < fraction * (double)histogram->count)
        seen += histogram->buckets[bucket++];
    return fmin(exp2((double)bucket / BUCKETS_PER_DOUBLING) / 1e9, histogram->longest);
}

static double milliseconds(const struct histogram *histogram, double fraction) {
    return round(histogram_quantile(histogram, fraction) * 1e6) / 1e3;
}

json_t *histogram_json(const struct histogram *histogram) {
    if (!histogram->count)
        return json_object();
    return json_pack("{sf sf sf sf}", "p50", milliseconds(histogram, 0.5), "p90",
                     milliseconds(histogram, 0.9), "p99", milliseconds(histogram, 0.99), "max",
                     milliseconds(histogram, 1));
}
