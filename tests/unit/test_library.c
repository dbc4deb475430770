/* The public API, through the shared library. */
#include "scratch.h"

#include "base/threads.h"
#include "store/store.h"

#include <regex.h>
#include <stdatomic.h>
#include <sys/wait.h>

static rekey_store *create(const char *location, rekey_rule rule) {
    rekey_store *store;
    assert_ok(!rekey_create(location, &(rekey_kind){"order", rule}, 1, NULL, &store, &error));
    return store;
}

static rekey_uuid mapped(rekey_store *store, const char *id) {
    rekey_uuid uuid;
    assert_ok(!rekey_map(store, "order", id, &uuid, &error));
    return uuid;
}

static void an_id_gets_one_version_4_uuid_for_ever(void **state) {
    (void)state;
    rekey_store *store = create("one", REKEY_INTEGER);
    rekey_uuid first = mapped(store, "1"), found;
    regex_t form;
    assert_int_equal(
        regcomp(&form, "^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$",
                REG_EXTENDED),
        0);
    assert_int_equal(regexec(&form, first.text, 0, NULL, 0), 0);
    regfree(&form);
    assert_string_not_equal(first.text, mapped(store, "2").text);
    assert_string_equal(first.text, mapped(store, "001").text);

    char *identity = strdup(rekey_identity(store));
    rekey_close(store);
    assert_ok(!rekey_open("one", &(rekey_options){.expect_identity = identity}, &store, &error));
    assert_ok(!rekey_lookup(store, "order", "1.0", &found, &error));
    assert_string_equal(first.text, found.text);
    rekey_close(store);
    free(identity);
}

static void each_refusal_has_its_status_and_gives_no_uuid(void **state) {
    (void)state;
    rekey_store *store = create("refusals", REKEY_INTEGER), *other = store;
    rekey_uuid uuid = mapped(store, "1");
    rekey_error error;
    assert_int_equal(rekey_lookup(store, "order", "2", &uuid, NULL), REKEY_NOT_FOUND);
    assert_string_equal(uuid.text, "");
    assert_int_equal(rekey_map(store, "order", "NULL", &uuid, NULL), REKEY_MISSING_ID);
    assert_int_equal(rekey_map(store, "order", NULL, &uuid, NULL), REKEY_USAGE);
    assert_int_equal(rekey_map(store, "ordr", "1", &uuid, NULL), REKEY_FAILED);
    assert_int_equal(rekey_map(store, "order", "A\033[2J", &uuid, &error), REKEY_BAD_ID);
    assert_non_null(strstr(error.message, "A\\x1b[2J"));
    assert_int_equal(rekey_open("absent", NULL, &other, NULL), REKEY_FAILED);
    assert_null(other);
    assert_int_equal(rekey_open("refusals", &(rekey_options){.expect_identity = "x"}, &other, NULL),
                     REKEY_FAILED);
    assert_int_equal(
        rekey_create("absent", &(rekey_kind){"rekey", REKEY_TEXT}, 1, NULL, &other, NULL),
        REKEY_USAGE);
    assert_int_equal(access("absent", F_OK), -1);
    rekey_close(store);
}

static void a_batch_passes_over_missing_ids_and_refuses_bad_ones_whole(void **state) {
    (void)state;
    rekey_store *store = create("batch", REKEY_INTEGER);
    const char *ids[] = {"5", "", "6", "05", "x"};
    rekey_uuid uuids[COUNT_OF(ids)];
    assert_int_equal(rekey_map_many(store, "order", ids, 5, uuids, NULL), REKEY_BAD_ID);
    assert_int_equal(rekey_lookup(store, "order", "5", uuids, NULL), REKEY_NOT_FOUND);
    assert_ok(!rekey_map_many(store, "order", ids, 4, uuids, &error));
    assert_string_equal(uuids[0].text, uuids[3].text);
    assert_string_equal(uuids[1].text, "");
    assert_string_equal(uuids[2].text, mapped(store, "6").text);
    rekey_close(store);
}

struct watch {
    rekey_store *store;
    rekey_uuid expected;
    atomic_bool done, wrong;
};

static void *keep_looking_up(void *context) {
    struct watch *watch = context;
    while (!watch->done) {
        rekey_uuid uuid;
        if (rekey_lookup(watch->store, "order", "first", &uuid, NULL) ||
            strcmp(uuid.text, watch->expected.text) != 0)
            watch->wrong = true;
        usleep(100);
    }
    return NULL;
}

/* The longest IDs fill several tables and commits with the fewest mappings. */
static void the_store_grows_under_its_readers(void **state) {
    (void)state;
    enum {
        COUNT = 240000,
        LENGTH = 400
    };
    struct watch watch = {.store = create("growing", REKEY_TEXT)};
    watch.expected = mapped(watch.store, "first");
    char(*text)[LENGTH + 1] = malloc(COUNT * sizeof *text);
    const char **ids = malloc(COUNT * sizeof *ids);
    rekey_uuid *uuids = malloc(COUNT * sizeof *uuids);
    assert_true(text && ids && uuids);
    for (int i = 0; i < COUNT; i++)
        ids[i] = snprintf(text[i], sizeof *text, "%0*d", LENGTH, i) ? text[i] : NULL;

    pthread_t reader;
    assert_ok(thread_start(&reader, keep_looking_up, &watch, &error));
    assert_ok(!rekey_map_many(watch.store, "order", ids, COUNT, uuids, &error));
    watch.done = true;
    pthread_join(reader, NULL);
    assert_false(watch.wrong);
    rekey_close(watch.store);

    assert_ok(!rekey_open("growing", NULL, &watch.store, &error));
    for (int i = 0; i < COUNT; i += 97)
        assert_string_equal(mapped(watch.store, ids[i]).text, uuids[i].text);
    rekey_close(watch.store);
    free(text), free(ids), free(uuids);
}

static void *open_and_map(void *context) {
    static atomic_uint next_id;
    struct watch *watch = context;
    char id[16];
    rekey_store *store;
    rekey_uuid uuid;
    snprintf(id, sizeof id, "%u", ++next_id);
    if (rekey_open("forked", NULL, &store, NULL) || rekey_map(store, "order", id, &uuid, NULL))
        watch->wrong = true;
    rekey_close(store);
    return NULL;
}

/* Libraries take their global locks when a thread starts or ends. */
static void *keep_busy(void *context) {
    struct watch *watch = context;
    for (pthread_t thread; !watch->done && !pthread_create(&thread, NULL, open_and_map, watch);)
        pthread_join(thread, NULL);
    return NULL;
}

static _Noreturn void be_child(int number, const rekey_uuid *first) {
    char id[32];
    rekey_store *store;
    rekey_uuid known, created;
    snprintf(id, sizeof id, "child%d", number);
    alarm(60); /* turns a hang into a failure */
    _exit(rekey_open("forked", NULL, &store, NULL) ||
          rekey_map(store, "order", "first", &known, NULL) ||
          rekey_map(store, "order", id, &created, NULL) || strcmp(known.text, first->text) != 0);
}

static void a_child_opens_the_store_whatever_its_parent_was_doing(void **state) {
    (void)state;
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
    skip(); /* their own locks do not survive a fork */
#endif
    struct watch watch = {.store = create("forked", REKEY_TEXT)};
    watch.expected = mapped(watch.store, "first");
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_ok(thread_start(&threads[i], keep_busy, &watch, &error));
    int status = 0;
    for (int number = 0; number < 100 && !status; number++) {
        pid_t child = fork();
        if (!child)
            be_child(number, &watch.expected);
        assert_int_equal(waitpid(child, &status, 0), child);
    }
    watch.done = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(status, 0);
    assert_false(watch.wrong);
    rekey_close(watch.store);
}

static void a_service_may_change_its_folder_but_not_lose_its_store(void **state) {
    rekey_store *store = create("moving", REKEY_INTEGER);
    rekey_uuid uuid;
    assert_int_equal(chdir("/"), 0);
    mapped(store, "1");
    assert_int_equal(chdir(*state), 0);
    assert_int_equal(rename("moving", "moved"), 0);
    assert_int_equal(rekey_map(store, "order", "2", &uuid, NULL), REKEY_FAILED);
    assert_int_equal(rekey_map(store, "order", "1", &uuid, NULL), REKEY_FAILED);
    assert_string_equal(uuid.text, "");
    rekey_close(store);
}

static void a_scoped_kind_takes_its_scope_with_each_id(void **state) {
    (void)state;
    struct settings_change change = {&(rekey_kind){"order", REKEY_INTEGER}, 1,
                                     .scoped = (const char *[]){"order"}, .scoped_count = 1};
    rekey_store *store;
    assert_ok(store_open("scoped", STORE_CREATE_NEW, &change, &(struct store_options){0}, &store,
                         &error));
    store_close(store);

    rekey_uuid uuids[3];
    assert_ok(!rekey_open("scoped", NULL, &store, &error));
    assert_int_equal(rekey_map(store, "order", "7", uuids, NULL), REKEY_BAD_ID);
    assert_int_equal(rekey_lookup(store, "order", "7", uuids, NULL), REKEY_BAD_ID);
    assert_int_equal(rekey_map_many(store, "order", (const char *[]){"7"}, 1, uuids, NULL),
                     REKEY_BAD_ID);
    assert_ok(
        !rekey_map_many(store, "order", (const char *[]){"de/007", "", "uk/7"}, 3, uuids, &error));
    assert_string_equal(uuids[0].text, mapped(store, "de/7").text);
    assert_string_equal(uuids[1].text, "");
    assert_string_not_equal(uuids[0].text, uuids[2].text);
    assert_ok(!rekey_lookup(store, "order", "uk/7.0", uuids, &error));
    assert_string_equal(uuids[0].text, uuids[2].text);
    rekey_close(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_id_gets_one_version_4_uuid_for_ever),
        cmocka_unit_test(each_refusal_has_its_status_and_gives_no_uuid),
        cmocka_unit_test(a_batch_passes_over_missing_ids_and_refuses_bad_ones_whole),
        cmocka_unit_test(the_store_grows_under_its_readers),
        cmocka_unit_test(a_child_opens_the_store_whatever_its_parent_was_doing),
        cmocka_unit_test(a_service_may_change_its_folder_but_not_lose_its_store),
        cmocka_unit_test(a_scoped_kind_takes_its_scope_with_each_id),
    };
    return RUN_IN_SCRATCH_FOLDER(tests);
}
