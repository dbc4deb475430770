/* The one suite for every form of store. By default it runs on folders; an argument such as
 * dynamodb://name is the prefix of the stores to use instead. */
#include "scratch.h"

#include "base/files.h"
#include "base/threads.h"
#include "store/store.h"

static const char *prefix = "store";

enum {
    ORDER,
    CUSTOMER,
    KEYS = 40,
    RACERS = 6
};

static struct path location_of(const char *name) {
    struct path location;
    assert_ok(path_format(&location, &error, "%s-%s", prefix, name));
    return location;
}

static bool try_open(const char *name, enum store_mode mode, struct settings_change change,
                     struct rekey_store **store, rekey_error *error) {
    return store_open(location_of(name).text, mode, &change, &(struct store_options){0}, store,
                      error);
}

static struct rekey_store *open_with(const char *name, struct settings_change change) {
    struct rekey_store *store;
    assert_ok(try_open(name, STORE_CREATE_IF_ABSENT, change, &store, &error));
    return store;
}

static struct rekey_store *open_store(const char *name) {
    return open_with(name, (struct settings_change){0});
}

static struct mapping mapping_for(uint16_t kind, const char *id) {
    return (struct mapping){.id = id, .id_size = (uint16_t)strlen(id), .kind = kind};
}

static struct mapping claimed(struct rekey_store *store, uint16_t kind, const char *id) {
    struct mapping mapping = mapping_for(kind, id);
    assert_ok(store_claim(store, &mapping, 1, &error) && store_sync(store, &error));
    return mapping;
}

static void an_id_keeps_its_uuid_and_shares_it_with_none(void **state) {
    (void)state;
    struct rekey_store *store = open_store("keeps");
    struct mapping first = claimed(store, ORDER, "7");
    struct mapping others[] = {claimed(store, ORDER, "8"), claimed(store, CUSTOMER, "7")};
    assert_int_equal(first.state, MAPPING_CREATED);
    assert_false(uuid_equal(&first.uuid, &others[0].uuid));
    assert_false(uuid_equal(&first.uuid, &others[1].uuid));
    for (int opening = 0; opening < 2; opening++) {
        struct mapping again = claimed(store, ORDER, "7");
        assert_int_equal(again.state, MAPPING_FOUND);
        assert_true(uuid_equal(&first.uuid, &again.uuid));
        store_close(store);
        store = opening ? NULL : open_store("keeps");
    }
}

static void the_first_candidate_wins(void **state) {
    (void)state;
    struct rekey_store *store = open_store("candidates");
    struct mapping claims[] = {mapping_for(ORDER, "1"), mapping_for(ORDER, "1")};
    assert_ok(mappings_propose(claims, 2, uuids_generate, &error));
    struct uuid winner = claims[0].uuid;
    assert_ok(store_claim(store, &claims[0], 1, &error) &&
              store_claim(store, &claims[1], 1, &error));
    assert_true(uuid_equal(&claims[0].uuid, &winner) && uuid_equal(&claims[1].uuid, &winner));
    assert_int_equal(claims[1].state, MAPPING_FOUND);
    store_close(store);
}

static void finding_creates_nothing(void **state) {
    (void)state;
    struct rekey_store *store = open_store("find");
    struct mapping known = claimed(store, ORDER, "1");
    struct mapping sought[] = {mapping_for(ORDER, "2"), mapping_for(ORDER, "1"),
                               mapping_for(CUSTOMER, "1"), mapping_for(ORDER, "1")};
    assert_ok(store_find(store, sought, COUNT_OF(sought), &error));
    for (size_t i = 0; i < COUNT_OF(sought); i++)
        assert_int_equal(sought[i].state, i % 2 ? MAPPING_FOUND : MAPPING_UNKNOWN);
    assert_true(uuid_equal(&sought[3].uuid, &known.uuid));
    assert_int_equal(claimed(store, ORDER, "2").state, MAPPING_CREATED);
    store_close(store);
}

struct race {
    struct rekey_store *handles[2];
    atomic_size_t next_racer;
    char ids[KEYS][8];
    struct mapping claims[RACERS][2 * KEYS];
    atomic_bool failed;
};

static void *run_racers(void *context) {
    struct race *race = context;
    for (size_t racer; (racer = race->next_racer++) < RACERS;) {
        struct rekey_store *store = race->handles[racer % 2];
        rekey_error error;
        for (size_t done = 0; done < 2 * KEYS; done += 20)
            if (!store_claim(store, &race->claims[racer][done], 20, &error) ||
                !store_sync(store, &error))
                race->failed = true;
    }
    return NULL;
}

static bool check_scanned(void *context, const struct mapping *mapping, rekey_error *error) {
    (void)error;
    struct uuid *unseen = context;
    char id[8] = {0};
    memcpy(id, mapping->id, mapping->id_size);
    struct uuid *expected = &unseen[strtoul(id, NULL, 10) - 1];
    assert_true(uuid_equal(expected, &mapping->uuid));
    *expected = (struct uuid){0};
    return true;
}

static bool refuse_fault(void *context, const char *problem, rekey_error *error) {
    (void)context;
    return FAIL(error, "%s", problem);
}

static void racing_handles_agree_and_each_key_is_won_once(void **state) {
    (void)state;
    struct race race = {.handles = {open_store("race"), open_store("race")}};
    uint64_t seed = 1;
    for (size_t key = 0; key < KEYS; key++)
        snprintf(race.ids[key], sizeof race.ids[key], "%zu", key + 1);
    for (size_t racer = 0; racer < RACERS; racer++)
        for (size_t i = 0; i < 2 * KEYS; i++)
            race.claims[racer][i] =
                mapping_for(ORDER, race.ids[i % 2 ? i / 2 : random_below(&seed, KEYS)]);
    threads_share(RACERS, run_racers, &race);
    assert_false(race.failed);

    struct uuid winners[KEYS];
    size_t wins[KEYS] = {0};
    for (size_t key = 0; key < KEYS; key++)
        winners[key] = race.claims[0][2 * key + 1].uuid;
    for (size_t racer = 0; racer < RACERS; racer++) {
        for (size_t i = 0; i < 2 * KEYS; i++) {
            const struct mapping *claim = &race.claims[racer][i];
            size_t key = strtoul(claim->id, NULL, 10) - 1;
            assert_true(uuid_equal(&claim->uuid, &winners[key]));
            wins[key] += claim->state == MAPPING_CREATED;
        }
    }
    store_close(race.handles[0]);
    struct store_visitor visitor = {check_scanned, refuse_fault, winners};
    assert_ok(store_scan(race.handles[1], &visitor, &error));
    for (size_t key = 0; key < KEYS; key++) {
        assert_int_equal(wins[key], 1);
        assert_true(uuid_equal(&winners[key], &(struct uuid){0}));
    }
    store_close(race.handles[1]);
}

static void settings_grow_but_never_respell(void **state) {
    (void)state;
    struct rekey_store *early = open_store("settings"), *refused;
    struct mapping before = claimed(early, ORDER, "5");
    rekey_kind kinds[] = {{"order", REKEY_MIXED}, {"invoice", REKEY_TEXT}};
    struct rekey_store *late =
        open_with("settings", (struct settings_change){.kinds = kinds, .kind_count = 2});
    assert_string_equal(store_settings(early)->identity, store_settings(late)->identity);
    struct mapping after = claimed(late, ORDER, "5");
    assert_true(uuid_equal(&before.uuid, &after.uuid));

    const struct kind *invoice;
    assert_ok(store_kind(early, SLICE("invoice"), &invoice, &error));
    assert_int_equal(claimed(early, invoice->number, "\xc3\xa9 \"#1\"").state, MAPPING_CREATED);
    assert_int_equal(claimed(late, invoice->number, "\xc3\xa9 \"#1\"").state, MAPPING_FOUND);

    rekey_error refusal;
    struct settings_change narrowing = {.kinds = &(rekey_kind){"order", REKEY_INTEGER},
                                        .kind_count = 1};
    assert_false(try_open("settings", STORE_EXISTING, narrowing, &refused, &refusal));
    assert_non_null(strstr(refusal.message, "cannot become integer"));
    store_close(early);
    store_close(late);
}

static void only_a_new_kind_may_be_scoped(void **state) {
    (void)state;
    struct rekey_store *store = open_store("scoped");
    assert_int_equal(json_integer_value(json_object_get(store_settings(store)->document, "format")),
                     SETTINGS_FORMAT_PLAIN);
    store_close(store);
    const char *names[] = {"invoice", "order", "absent"};
    struct settings_change change = {&(rekey_kind){"invoice", REKEY_INTEGER}, .kind_count = 1,
                                     .scoped = names, .scoped_count = 1};
    store_close(open_with("scoped", change));
    store = open_with("scoped", change);
    const struct settings *settings = store_settings(store);
    assert_true(settings_kind(settings, SLICE("invoice"))->scoped &&
                !settings->kinds[ORDER].scoped);
    assert_int_equal(json_integer_value(json_object_get(settings->document, "format")),
                     SETTINGS_FORMAT_SCOPED);
    store_close(store);
    rekey_error refusal;
    for (change.scoped = &names[1]; change.scoped < names + COUNT_OF(names); change.scoped++)
        assert_false(try_open("scoped", STORE_EXISTING, change, &store, &refusal));
}

static void a_frozen_store_serves_only_known_ids(void **state) {
    (void)state;
    struct rekey_store *store = open_store("frozen");
    claimed(store, ORDER, "1");
    store_close(store);
    store = open_with("frozen", (struct settings_change){.freezing = FREEZING_ON});
    assert_int_equal(claimed(store, ORDER, "1").state, MAPPING_FOUND);
    struct mapping fresh = mapping_for(ORDER, "2");
    rekey_error refusal;
    assert_false(store_claim(store, &fresh, 1, &refusal));
    assert_non_null(strstr(refusal.message, "frozen"));

    store_close(open_with("frozen", (struct settings_change){.freezing = FREEZING_OFF}));
    assert_int_equal(claimed(store, ORDER, "2").state, MAPPING_CREATED);
    store_close(store);
}

static void a_store_is_never_made_or_replaced_unasked(void **state) {
    (void)state;
    struct settings_change none = {0};
    struct rekey_store *store, *second;
    rekey_error refusal;
    assert_false(try_open("scratch", STORE_EXISTING, none, &store, &refusal));
    assert_ok(try_open("scratch", STORE_CREATE_NEW, none, &store, &error));
    assert_false(try_open("scratch", STORE_CREATE_NEW, none, &second, &refusal));
    assert_int_equal(claimed(store, ORDER, "1").state, MAPPING_CREATED);
    assert_ok(store_destroy(store, &error));
    assert_false(try_open("scratch", STORE_EXISTING, none, &store, &refusal));
    assert_int_equal(refusal.status, REKEY_FAILED);
}

int main(int argc, char **argv) {
    prefix = argc > 1 ? argv[1] : prefix;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_id_keeps_its_uuid_and_shares_it_with_none),
        cmocka_unit_test(the_first_candidate_wins),
        cmocka_unit_test(finding_creates_nothing),
        cmocka_unit_test(racing_handles_agree_and_each_key_is_won_once),
        cmocka_unit_test(settings_grow_but_never_respell),
        cmocka_unit_test(only_a_new_kind_may_be_scoped),
        cmocka_unit_test(a_frozen_store_serves_only_known_ids),
        cmocka_unit_test(a_store_is_never_made_or_replaced_unasked),
    };
    return RUN_IN_SCRATCH_FOLDER(tests);
}
