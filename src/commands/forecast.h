/* For a dry run: counts the different IDs that a store lacks, in bounded memory. */
#pragma once

#include "io/sorter.h"
#include "run/run.h"
#include "store/store.h"

struct forecast {
    pthread_mutex_t mutex;
    struct sorter *keys;
};

MUST_USE bool forecast_start(struct forecast *forecast, const struct run *run, rekey_error *error);

/* Stands in for store_claim(), and fails where that would refuse. Thread-safe. */
MUST_USE bool forecast_claim(struct forecast *forecast, struct rekey_store *store,
                             struct mapping *mappings, size_t count, rekey_error *error);

/* Adds the new IDs to `created`, by the numbers of their kinds. For DynamoDB, also reports what
 * creating them would take. */
MUST_USE bool forecast_finish(struct forecast *forecast, struct run *run, struct rekey_store *store,
                              uint64_t created[KINDS_MAX], rekey_error *error);

/* Reports the write units that a dry run spared, and their time at the rate in force. */
MUST_USE bool forecast_report_cost(struct run *run, struct dynamodb *client, uint64_t write_units,
                                   rekey_error *error);

/* Accepts one that is zeroed. */
void forecast_free(struct forecast *forecast);
