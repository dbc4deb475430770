#include "commands/stores.h"

#include "base/json.h"
#include "commands/landmarks.h"

#include <stdio.h>

bool run_report_store(struct run *run, const char *location, struct rekey_store *store,
                      rekey_error *error) {
    run->open_store = store;
    meter_watch(&run->meter, store ? store_dynamodb(store) : NULL);
    json_t *section = json_pack("{so ss?}", "location", json_escaped(location), "identity",
                                store ? store_settings(store)->identity : NULL);
    return run_add_section(run, "store", section, error);
}

bool run_report_digest(struct run *run, struct mapping_digest digest, rekey_error *error) {
    runtime_remark(run->runtime, "the mappings have the digest %s",
                   mapping_digest_text(digest).text);
    return run_add_section(run, "digest", json_string(mapping_digest_text(digest).text), error);
}

bool run_report_kinds(struct run *run, const struct rekey_store *store, const char *label,
                      const uint64_t counts[KINDS_MAX], rekey_error *error) {
    const struct settings *settings = store_settings(store);
    json_t *section = json_object();
    for (size_t i = 0; i < settings->kind_count; i++)
        section = json_with_member(section, settings->kinds[i].name,
                                   json_pack("{sI}", label, (json_int_t)counts[i]));
    return run_add_section(run, "ids", section, error);
}

bool run_open_store(struct run *run, const struct store_choice *choice, struct rekey_store **store,
                    rekey_error *error) {
    struct store_options options = {.runtime = *run->runtime,
                                    .expect_identity = choice->expect_identity,
                                    .salvage = choice->salvage};
    if (!run_report_store(run, choice->location, NULL, error) ||
        !store_open(choice->location, STORE_EXISTING, NULL, &options, store, error) ||
        !run_report_store(run, choice->location, *store, error))
        return false;
    /* One that was frozen for a move is rightly behind the store that replaced it. */
    if (store_keep_refusing(*store))
        return true;
    store_keep_landmarks(*store, landmarks_keeper(run));
    return !choice->may_create || landmarks_check(run, choice->location, *store, error);
}

void run_close_store(struct run *run, struct rekey_store *store) {
    run->open_store = NULL;
    meter_watch(&run->meter, NULL);
    store_close(store);
}

struct mapping_name mapping_name(const struct rekey_store *store, const struct mapping *mapping) {
    struct mapping_name name;
    snprintf(name.text, sizeof name.text, "%s %s", store_settings(store)->kinds[mapping->kind].name,
             quoted(mapping_id(mapping)).text);
    return name;
}
