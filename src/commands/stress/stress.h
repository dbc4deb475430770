/* Races a scratch store's conditional put, and checks that no ID got two UUIDs. */
#pragma once

#include "base/histogram.h"
#include "commands/stress/race.h"

struct stress_request {
    struct race_terms terms;
    unsigned keys;
};

/* Start from zeros. After a failure, the figures cover the rounds that were finished. */
struct stress_result {
    uint64_t operations; /* claims */
    uint64_t lookups;
    uint64_t contended;  /* see history_contended() */
    uint64_t raced_keys; /* see history_was_raced() */
    uint64_t created;
    uint64_t violations;
    double seconds;           /* spent in rounds */
    struct histogram latency; /* of claims, until their answer was durable */
};

/* Creates the store, and removes it whatever happens. A violation is no failure. Forks, as
 * race_create() does. */
MUST_USE bool stress(const struct stress_request *request, const struct runtime *runtime,
                     struct stress_result *result, rekey_error *error);
