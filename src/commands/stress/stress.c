/* Each round's calls are checked and then dropped. Only the UUID of each key is kept, for the
 * checks at the end, so a run of any length needs the same memory. */
#include "commands/stress/stress.h"

#include "base/clock.h"
#include "io/sorter.h"
#include "io/spool.h"

enum {
    VIOLATIONS_SHOWN = 20,
    HISTORIES_SHOWN = 3,
    KEYS_READ_AT_ONCE = 1000
};

#define SORTING_MEMORY (32 * MIB)

struct trial {
    const struct stress_request *request;
    const struct runtime *runtime;
    struct stress_result *result;
    struct rekey_store *store; /* makes no claim */
    struct spool answers;      /* the first UUID given out for each key, from key 1 on */
    struct sorter *by_uuid;    /* of struct stored */
};

struct stored {
    struct uuid uuid;
    unsigned key;
};

static void count_violation(struct trial *trial, unsigned key, const char *what) {
    if (++trial->result->violations <= VIOLATIONS_SHOWN)
        runtime_say(trial->runtime, "violation on key %u: %s", key, what);
}

static void show_history(const struct trial *trial, struct history history) {
    struct buffer line = {0};
    for (size_t i = 0; i < history.count; i++) {
        buffer_clear(&line);
        call_describe(&history.calls[i], history.calls[0].start, &line);
        runtime_say(trial->runtime, "%s", buffer_string(&line));
    }
    buffer_free(&line);
}

static void count_calls(struct stress_result *result, struct history history) {
    for (const struct call *call = history.calls; call < history.calls + history.count; call++) {
        result->operations += call->is_claim;
        result->lookups += !call->is_claim;
        result->created += call->state == MAPPING_CREATED;
        if (call->is_claim)
            histogram_add(&result->latency, call->end - call->start);
    }
    result->contended += history_contended(history);
    result->raced_keys += history_was_raced(history);
}

static bool check_history(struct trial *trial, unsigned key, struct history history,
                          rekey_error *error) {
    history_sort_by_start(history);
    count_calls(trial->result, history);
    const char *violation = history_violation(history);
    if (violation)
        count_violation(trial, key, violation);
    if (violation && trial->result->violations <= HISTORIES_SHOWN)
        show_history(trial, history);
    const struct uuid *answer = &history_first_answer(history)->answer;
    return spool_append(&trial->answers, (struct slice){(const char *)answer, sizeof *answer},
                        error);
}

static bool run_rounds(struct trial *trial, struct race *race, rekey_error *error) {
    unsigned keys = trial->request->keys;
    for (unsigned first = 1; first <= keys; first += ROUND_KEYS) {
        unsigned count = (unsigned)size_min(ROUND_KEYS, keys + 1 - first);
        double start = clock_now();
        if (!race_run_round(race, first, count, error))
            return false;
        trial->result->seconds += clock_now() - start;
        for (unsigned i = 0; i < count; i++)
            if (!check_history(trial, first + i, race_history(race, i), error))
                return false;
    }
    return true;
}

static bool open_store(struct trial *trial, enum store_mode mode, rekey_error *error) {
    const rekey_kind kind = {RACE_KIND, REKEY_INTEGER};
    struct settings_change change = {.kinds = &kind, .kind_count = 1};
    struct store_options options = {*trial->runtime, .direct = true};
    return store_open(trial->request->terms.location, mode, mode == STORE_EXISTING ? NULL : &change,
                      &options, &trial->store, error);
}

/* A table's handle holds nothing of the table, and is needed to delete it after an interruption. */
static bool reopen_store(struct trial *trial, rekey_error *error) {
    if (store_dynamodb(trial->store))
        return true;
    store_close(trial->store);
    trial->store = NULL;
    if (open_store(trial, STORE_EXISTING, error))
        return true;
    error_prefix(error, "the scratch store is left in place, since it does not open again: ");
    return false;
}

static bool check_stored(struct trial *trial, unsigned key, const struct mapping *mapping,
                         rekey_error *error) {
    if (!mapping_settled(mapping)) {
        count_violation(trial, key, "the store has lost it");
        return true;
    }
    struct uuid answer;
    if (!spool_read(&trial->answers, (key - 1) * sizeof answer, &answer, sizeof answer, error))
        return false;
    if (!uuid_equal(&answer, &mapping->uuid))
        count_violation(trial, key, "the store holds another UUID than it first gave out");
    struct stored stored = {mapping->uuid, key};
    return sorter_add(trial->by_uuid, (struct slice){(const char *)&stored, sizeof stored}, error);
}

static bool check_store(struct trial *trial, rekey_error *error) {
    unsigned keys = trial->request->keys;
    for (unsigned first = 1; first <= keys; first += KEYS_READ_AT_ONCE) {
        unsigned count = (unsigned)size_min(KEYS_READ_AT_ONCE, keys + 1 - first);
        struct short_text ids[KEYS_READ_AT_ONCE];
        struct mapping mappings[KEYS_READ_AT_ONCE];
        for (unsigned i = 0; i < count; i++)
            mappings[i] = race_mapping(trial->store, first + i, &ids[i]);
        if (!stop_check(trial->runtime->stop, error) ||
            !store_find(trial->store, mappings, count, error))
            return false;
        for (unsigned i = 0; i < count; i++)
            if (!check_stored(trial, first + i, &mappings[i], error))
                return false;
    }
    return true;
}

static bool check_uniqueness(struct trial *trial, rekey_error *error) {
    struct stored previous = {0}, next;
    for (struct slice record; sorter_next(trial->by_uuid, &record, error); previous = next) {
        if (!record.data)
            return true;
        memcpy(&next, record.data, sizeof next);
        if (previous.key && uuid_equal(&previous.uuid, &next.uuid))
            count_violation(trial, next.key, "another key has the same UUID");
    }
    return false;
}

static bool run_race(struct trial *trial, rekey_error *error) {
    struct race *race = NULL;
    bool ok = race_create(&trial->request->terms, trial->runtime->stop, &race, error) &&
              open_store(trial, STORE_CREATE_NEW, error) && race_open_store(race, error) &&
              run_rounds(trial, race, error) && race_finish(race, error);
    race_free(race);
    return ok;
}

bool stress(const struct stress_request *request, const struct runtime *runtime,
            struct stress_result *result, rekey_error *error) {
    if (request->terms.processes * request->terms.workers > RACE_WORKERS_MAX)
        return FAIL_AS(error, REKEY_USAGE, "--processes times --workers may be at most %d",
                       RACE_WORKERS_MAX);
    struct trial trial = {request, runtime, result, .answers = SPOOL_IN(runtime->work_dir)};
    bool ok =
        run_race(&trial, error) && reopen_store(&trial, error) &&
        sorter_create(runtime->work_dir, SORTING_MEMORY, runtime->stop, &trial.by_uuid, error) &&
        check_store(&trial, error) && check_uniqueness(&trial, error);
    sorter_free(trial.by_uuid);
    spool_free(&trial.answers);

    rekey_error leftover;
    if (!trial.store || store_destroy(trial.store, &leftover))
        return ok;
    error_prefix(&leftover, "remove the scratch store by hand: ");
    if (ok)
        *error = leftover;
    else
        runtime_say(runtime, "%s", leftover.message);
    return false;
}
