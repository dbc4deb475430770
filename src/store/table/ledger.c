#include "store/table/ledger.h"

void ledger_free(struct ledger *ledger) {
    buffer_free(&ledger->flights);
    key_table_free(&ledger->recent);
    key_table_free(&ledger->older);
}

static bool recall(const struct ledger *ledger, struct mapping *mapping) {
    char room[KEY_MAX_SIZE];
    struct hashed_key key = key_hash(mapping_key(mapping, room));
    const struct uuid *uuid = key_table_find(&ledger->recent, key);
    if (!uuid && !(uuid = key_table_find(&ledger->older, key)))
        return false;
    mapping->uuid = *uuid;
    mapping->state = MAPPING_FOUND;
    return true;
}

void ledger_recall(struct ledger *ledger, struct mapping *mappings, size_t count) {
    monitor_lock(&ledger->monitor);
    for (size_t i = 0; i < count; i++)
        if (!mapping_settled(&mappings[i]))
            recall(ledger, &mappings[i]);
    monitor_unlock(&ledger->monitor);
}

static bool remember(struct ledger *ledger, const struct mapping *mapping, rekey_error *error) {
    char room[KEY_MAX_SIZE];
    struct hashed_key key = key_hash(mapping_key(mapping, room));
    if (key_table_find(&ledger->recent, key))
        return true;
    if (key_table_bytes(&ledger->recent) >= ledger->generation_bytes) {
        ledger->forgettings += ledger->older.count > 0;
        key_table_free(&ledger->older);
        ledger->older = ledger->recent;
        ledger->recent = (struct key_table){0};
    }
    return key_table_add(&ledger->recent, key, &mapping->uuid, error);
}

bool ledger_remember(struct ledger *ledger, const struct mapping *mappings, size_t count,
                     rekey_error *error) {
    bool ok = true;
    monitor_lock(&ledger->monitor);
    for (size_t i = 0; ok && i < count; i++)
        ok = !mapping_settled(&mappings[i]) || remember(ledger, &mappings[i], error);
    monitor_unlock(&ledger->monitor);
    return ok;
}

/* The entry for a put of the same key, or NULL. */
static const struct mapping **find_flight(const struct ledger *ledger,
                                          const struct mapping *mapping) {
    const struct mapping **flights = (const struct mapping **)ledger->flights.data;
    for (size_t i = 0; i < ledger->flights.size / sizeof(struct mapping *); i++)
        if (flights[i]->kind == mapping->kind &&
            slice_equal(mapping_id(flights[i]), mapping_id(mapping)))
            return &flights[i];
    return NULL;
}

bool ledger_take_off(struct ledger *ledger, struct mapping *mapping, bool *mine,
                     rekey_error *error) {
    monitor_lock(&ledger->monitor);
    bool vacant = !recall(ledger, mapping) && !find_flight(ledger, mapping);
    const struct mapping **flight =
        vacant ? buffer_extend(&ledger->flights, sizeof(struct mapping *)) : NULL;
    if (flight)
        *flight = mapping;
    monitor_unlock(&ledger->monitor);
    *mine = flight != NULL;
    return *mine == vacant || FAIL_MEMORY(error);
}

void ledger_land(struct ledger *ledger, const struct mapping *mapping) {
    monitor_lock(&ledger->monitor);
    const struct mapping **flight = find_flight(ledger, mapping);
    ledger->flights.size -= sizeof(struct mapping *);
    *flight = *(const struct mapping **)(ledger->flights.data + ledger->flights.size);
    monitor_wake_all(&ledger->monitor);
    monitor_unlock(&ledger->monitor);
}

bool ledger_await(struct ledger *ledger, const struct mapping *mapping, const struct stop *stop,
                  rekey_error *error) {
    monitor_lock(&ledger->monitor);
    while (find_flight(ledger, mapping) && !stop_raised(stop))
        monitor_wait_for(&ledger->monitor, STOP_POLL_SECONDS);
    monitor_unlock(&ledger->monitor);
    return stop_check(stop, error);
}
