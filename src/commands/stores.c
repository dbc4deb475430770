#include "commands/stores.h"

#include "base/json.h"

static bool report_store(struct run *run, const char *location, const char *identity,
                         rekey_error *error) {
    json_t *section =
        json_pack("{so ss?}", "location", json_escaped(location), "identity", identity);
    return run_add_section(run, "store", section, error);
}

bool run_open_store(struct run *run, const struct store_choice *choice, struct rekey_store **store,
                    rekey_error *error) {
    struct store_options options = {.runtime = *run->runtime,
                                    .expect_identity = choice->expect_identity};
    if (!report_store(run, choice->location, NULL, error) ||
        !store_open(choice->location, STORE_EXISTING, NULL, &options, store, error))
        return false;
    meter_watch(&run->meter, store_dynamodb(*store));
    return report_store(run, choice->location, store_settings(*store)->identity, error);
}

void run_close_store(struct run *run, struct rekey_store *store) {
    meter_watch(&run->meter, NULL);
    store_close(store);
}
