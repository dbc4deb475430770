#include "commands/mappings/status.h"

#include "base/json.h"

struct tally {
    bool known;
    uint64_t counts[KINDS_MAX];
    struct mapping_digest digest;
    uint64_t bad_items;
};

static bool count_mapping(void *context, const struct mapping *mapping, rekey_error *error) {
    (void)error;
    struct tally *tally = context;
    tally->counts[mapping->kind]++;
    mapping_digest_add(&tally->digest, mapping);
    return true;
}

static bool count_bad_item(void *tally, const char *problem, rekey_error *error) {
    (void)problem, (void)error;
    ((struct tally *)tally)->bad_items++;
    return true;
}

/* Reading all of a folder costs nothing but time, and only one of format 1 needs it. */
static bool take_tally(struct rekey_store *store, bool read_all, struct tally *tally,
                       rekey_error *error) {
    if (!read_all && !store_count(store, tally->counts, &tally->known, error))
        return false;
    if (tally->known || (!read_all && store_dynamodb(store)))
        return true;
    tally->known = true;
    return store_scan(store, &(struct store_visitor){count_mapping, count_bad_item, tally}, error);
}

static json_t *kinds_json(const struct settings *settings, const struct tally *tally) {
    json_t *kinds = json_object();
    for (size_t i = 0; i < settings->kind_count; i++) {
        const struct kind *kind = &settings->kinds[i];
        json_t *declared = json_array_get(json_object_get(settings->document, "kinds"), i);
        json_t *entry =
            json_pack("{ss sb sO so}", "rule", rule_name(kind->rule), "scoped", kind->scoped,
                      "nulls", json_object_get(declared, "nulls"), "mappings",
                      tally->known ? json_integer((json_int_t)tally->counts[i]) : json_null());
        kinds = json_with_member(kinds, kind->name, entry);
    }
    return kinds;
}

bool store_status(struct run *run, const struct store_choice *choice, bool read_all,
                  json_t **status, rekey_error *error) {
    struct rekey_store *store = NULL;
    struct tally tally = {0};
    bool ok =
        run_open_store(run, choice, &store, error) && take_tally(store, read_all, &tally, error);
    if (ok) {
        const struct settings *settings = store_settings(store);
        struct short_text digest = mapping_digest_text(tally.digest);
        *status = json_pack("{so ss si sb ss? ss? so}", "location", json_escaped(choice->location),
                            "identity", settings->identity, "format", (int)store_format(store),
                            "frozen", settings->frozen, "region", settings->region, "digest",
                            read_all ? digest.text : NULL, "kinds", kinds_json(settings, &tally));
        ok = *status || FAIL_MEMORY(error);
    }
    run->findings = tally.bad_items;
    if (ok && run->findings)
        runtime_say(
            run->runtime,
            "the store also has items that are no mappings; to list them, run: rekey verify");
    run_close_store(run, store);
    return ok;
}
