/* Processes full of worker threads, which claim the same keys of one store, a round at a time.
 * In a round every worker claims each key once and looks it up once. */
#pragma once

#include "base/text.h"
#include "commands/stress/history.h"
#include "store/store.h"

#define RACE_KIND "order"

enum {
    ROUND_KEYS = 8,
    RACE_WORKERS_MAX = 16384 /* in all processes */
};

struct race_terms {
    const char *location;
    struct limits limits;
    unsigned processes, workers; /* the second in each process */
};

struct race;

/* Forks, so call it while there is one thread and no open store. The processes leave the store
 * alone until race_open_store(), and die with the caller. `terms` is borrowed. */
MUST_USE bool race_create(const struct race_terms *terms, const struct stop *stop,
                          struct race **race, rekey_error *error);

/* Waits until every process has opened the store and every worker is ready. */
MUST_USE bool race_open_store(struct race *race, rekey_error *error);

/* Releases the workers together on `count` keys from `first_key`, and waits for them all. */
MUST_USE bool race_run_round(struct race *race, unsigned first_key, unsigned count,
                             rekey_error *error);

/* The calls on the last round's `index`th key, which are the caller's until the next round. */
struct history race_history(struct race *race, unsigned index);

/* Has every process close the store and exit. */
MUST_USE bool race_finish(struct race *race, rekey_error *error);

/* Kills any process that is left. Accepts NULL. */
void race_free(struct race *race);

/* An unknown mapping of the key, whose ID is written into `room`. */
struct mapping race_mapping(const struct rekey_store *store, unsigned key, struct short_text *room);
