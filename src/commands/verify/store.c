#include "commands/verify/verify.h"

#include "commands/mappings/mapping_list.h"

static bool check_mappings(struct mapping_list *list, struct rekey_store *store,
                           struct findings *findings, rekey_error *error) {
    uint64_t faults = findings_count(findings), checked[KINDS_MAX] = {0};
    const struct mapping *mapping = &list->current.mapping;
    struct progress *progress = findings->run->runtime->progress;
    struct mapping_digest digest = {0};
    progress_step(progress, "checking UUIDs", progress->rows);
    while (mapping_list_next(list, error)) {
        checked[mapping->kind]++;
        mapping_digest_add(&digest, mapping);
        progress_advance(progress, 1);
        if (!list->starts_group &&
            !findings_add(findings, error, "in the store, %s serves both %s and %s",
                          uuid_text(&mapping->uuid).text,
                          mapping_name(store, &list->first.mapping).text,
                          mapping_name(store, mapping).text))
            return false;
    }
    return list->ended && store_sync(store, error) &&
           run_report_digest(findings->run, digest, error) &&
           run_report_kinds(findings->run, store, "checked", checked, error) &&
           run_add_section(findings->run, "faults",
                           json_pack("{sI sI}", "bad_items", (json_int_t)faults, "shared_uuids",
                                     (json_int_t)(findings_count(findings) - faults)),
                           error);
}

bool verify_store(struct run *run, const struct store_choice *choice, rekey_error *error) {
    struct findings findings;
    if (!findings_begin(&findings, run, "store", error))
        return false;
    struct rekey_store *store = NULL;
    struct mapping_list list = {0};
    bool ok = run_open_store(run, choice, &store, error) &&
              mapping_list_start(&list, BY_UUID, run, error) &&
              mapping_lists_add_store(&list, 1, store, &findings, error) &&
              check_mappings(&list, store, &findings, error);
    mapping_list_free(&list);
    run_close_store(run, store);
    return findings_end(&findings, ok, error);
}
