/* A table from hashes to values, in bounded memory. It holds every hash until it is full; then only
 * those that start with a zero bit, then with two, and so on. So what it holds at any point depends
 * on the order of the hashes alone. A zeroed sample is empty. */
#pragma once

#include "base/error.h"

struct sample {
    struct sample_entry {
        uint64_t hash, value;
    } * entries;
    size_t slot_count, count;
    unsigned zero_bits; /* so each entry stands for 2 to this power */
    bool failed;        /* as in a buffer */
};

/* Where the hash's value is, which starts as 0; NULL if the hash is not among those sampled. Valid
 * until the next call. */
uint64_t *sample_value(struct sample *sample, uint64_t hash);

MUST_USE static inline bool sample_check(const struct sample *sample, rekey_error *error) {
    return !sample->failed || FAIL_MEMORY(error);
}

void sample_free(struct sample *sample);
