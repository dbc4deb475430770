/* The embedded store's table of new mappings, past the point where it leaves the heap. */
#include "scratch.h"

#include "store/folder/finder.h"
#include "store/folder/pending.h"

#include <fcntl.h>

enum {
    COUNT = 110000
};

struct numbered {
    char id[ID_MAX_BYTES + 1];
    char key[KEY_MAX_SIZE];
    struct mapping mapping;
};

/* The longest IDs, in no order, each with a UUID that tells its number. */
static struct hashed_key make_mapping(struct numbered *numbered, uint64_t number) {
    uint64_t seed = number;
    snprintf(numbered->id, sizeof numbered->id, "%-*zu", ID_MAX_BYTES,
             random_below(&seed, SIZE_MAX));
    numbered->mapping = (struct mapping){.id = numbered->id, .id_size = ID_MAX_BYTES};
    memcpy(&numbered->mapping.uuid, &number, sizeof number);
    return key_hash(mapping_key(&numbered->mapping, numbered->key));
}

static void every_mapping_survives_the_move_and_the_commit(void **state) {
    (void)state;
    int folder = open(".", O_RDONLY);
    struct pending pending = {0};
    struct numbered numbered;
    for (uint64_t i = 0; i < COUNT; i++) {
        struct hashed_key key = make_mapping(&numbered, i);
        assert_ok(key_table_add(&pending.table, key, &numbered.mapping.uuid, &error));
        pending_make_room(&pending, folder, false);
        assert_false(pending.full);
    }
    assert_non_null(pending.scratch);

    struct database *database;
    struct commit_outcome outcome;
    struct finder finder;
    assert_ok(database_open(".", &database, &error) &&
              pending_commit(&pending, database, NULL, &outcome, &error));
    assert_true(outcome.snapshot > 1); /* no one transaction held all those pages */
    assert_false(outcome.scattered);
    finder_init(&finder, database);
    for (uint64_t i = 0, snapshot; i < COUNT; i++) {
        const struct uuid *gathered = key_table_find(&pending.table, make_mapping(&numbered, i));
        assert_true(gathered && uuid_equal(gathered, &numbered.mapping.uuid));
        numbered.mapping.uuid = (struct uuid){{0xff}};
        assert_ok(finder_find(&finder, &numbered.mapping, 1, &snapshot, &error));
        assert_memory_equal(&numbered.mapping.uuid, gathered, sizeof *gathered);
        assert_int_equal(numbered.mapping.state, MAPPING_FOUND);
    }
    finder_free(&finder);
    database_close(database);
    pending_free(&pending);
    close(folder);
}

static void with_no_room_for_a_file_the_table_is_simply_full(void **state) {
    (void)state;
    struct pending pending = {0};
    struct numbered numbered;
    for (uint64_t i = 0; i < COUNT && !pending.full; i++) {
        assert_ok(key_table_add(&pending.table, make_mapping(&numbered, i), &numbered.mapping.uuid,
                                &error));
        pending_make_room(&pending, -1, true);
    }
    assert_true(pending.full && !pending.scratch);
    pending_free(&pending);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mapping_survives_the_move_and_the_commit),
        cmocka_unit_test(with_no_room_for_a_file_the_table_is_simply_full),
    };
    return RUN_IN_SCRATCH_FOLDER(tests);
}
