#include "commands/forecast.h"

#include <math.h>

bool forecast_start(struct forecast *forecast, const struct run *run, rekey_error *error) {
    *forecast = (struct forecast){.mutex = PTHREAD_MUTEX_INITIALIZER};
    return sorter_create(run->runtime->work_dir, 64 * MIB, run->runtime->stop, &forecast->keys,
                         error);
}

bool forecast_claim(struct forecast *forecast, struct rekey_store *store, struct mapping *mappings,
                    size_t count, rekey_error *error) {
    if (!store_find(store, mappings, count, error))
        return false;
    if (mappings_all_settled(mappings, count))
        return true;
    bool ok = store_may_create(store, error);
    pthread_mutex_lock(&forecast->mutex);
    for (size_t i = 0; ok && i < count; i++) {
        char room[KEY_MAX_SIZE];
        if (!mapping_settled(&mappings[i]))
            ok = sorter_add(forecast->keys, mapping_key(&mappings[i], room), error);
    }
    pthread_mutex_unlock(&forecast->mutex);
    return ok;
}

bool forecast_report_cost(struct run *run, struct dynamodb *client, uint64_t write_units,
                          rekey_error *error) {
    double rate = dynamodb_write_rate(client);
    json_t *seconds = rate > 0 ? json_real(ceil((double)write_units / rate)) : json_null();
    json_t *cost = json_pack("{sI so so}", "write_units", (json_int_t)write_units, "units_a_second",
                             rate > 0 ? json_real(rate) : json_null(), "seconds", seconds);
    return run_add_section(run, "forecast", cost, error);
}

bool forecast_finish(struct forecast *forecast, struct run *run, struct rekey_store *store,
                     uint64_t created[KINDS_MAX], rekey_error *error) {
    char room[KEY_MAX_SIZE];
    struct slice key, previous = {room, 0};
    uint64_t total = 0;
    for (;;) {
        if (!sorter_next(forecast->keys, &key, error))
            return false;
        if (!key.data)
            break;
        if (slice_equal(key, previous))
            continue;
        created[mapping_from_key(key.data).kind]++;
        total++;
        previous = (struct slice){memcpy(room, key.data, key.size), key.size};
    }
    struct dynamodb *client = store_dynamodb(store);
    /* A mapping is under a kilobyte, so its put costs one write unit. */
    return !client || forecast_report_cost(run, client, total, error);
}

void forecast_free(struct forecast *forecast) {
    sorter_free(forecast->keys);
}
