#include "commands/store_job.h"

#include "base/json.h"

static bool report_store(struct run *run, const char *location, const char *identity,
                         rekey_error *error) {
    json_t *section =
        json_pack("{so ss?}", "location", json_escaped(location), "identity", identity);
    return run_add_section(run, "store", section, error);
}

bool store_job_open(struct run *run, const struct store_choice *choice, struct rekey_store **store,
                    rekey_error *error) {
    struct store_options options = {.runtime = *run->runtime,
                                    .expect_identity = choice->expect_identity};
    if (!report_store(run, choice->location, NULL, error) ||
        !store_open(choice->location, STORE_EXISTING, NULL, &options, store, error))
        return false;
    run_watch(run, store_dynamodb(*store));
    return report_store(run, choice->location, store_settings(*store)->identity, error);
}

bool store_job_close(struct run *run, struct rekey_store *store, bool ok, rekey_error *error) {
    rekey_error lesser;
    ok = run_unwatch(run, ok ? error : &lesser) && ok;
    store_close(store);
    return ok;
}

bool store_job_report_ids(struct run *run, const struct id_columns *ids,
                          const struct id_counts *counts, rekey_error *error) {
    json_t *section = json_object();
    for (size_t i = 0; i < ids->count; i++) {
        struct id_counts sum = {0};
        for (size_t other = 0; other < ids->count; other++) {
            if (ids->kinds[other]->number != ids->kinds[i]->number)
                continue;
            sum.translated += counts[other].translated;
            sum.missing += counts[other].missing;
            sum.created += counts[other].created;
        }
        json_t *entry = json_pack("{sI sI sI}", "translated", (json_int_t)sum.translated, "missing",
                                  (json_int_t)sum.missing, "created", (json_int_t)sum.created);
        if (json_object_set_new(section, ids->kinds[i]->name, entry) != 0) {
            json_decref(section);
            return FAIL_MEMORY(error);
        }
    }
    return run_add_section(run, "ids", section, error);
}
