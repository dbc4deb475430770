/* The store in a folder, held against a model. */
#include "old_store.h"

#include "store/folder/node.h"
#include "store/folder/pending.h"

#include <fcntl.h>

static struct file open_file(const char *path) {
    int folder = open(path, O_RDONLY);
    return (struct file){openat(folder, MAPPINGS_FILE, O_RDONLY), .folder = folder};
}

struct census {
    struct file file;
    bool *seen;
    uint64_t page_count, seen_count;
};

static void count_page(struct census *census, uint64_t page) {
    assert_true(page < census->page_count && !census->seen[page]);
    census->seen[page] = true;
    census->seen_count++;
}

static void count_tree(struct census *census, struct link link, size_t level) {
    struct node node;
    uint64_t mappings = 0;
    count_page(census, link.page);
    assert_ok(node_read(&census->file, link, level, &node, &error));
    for (size_t i = 0; i < node.count; i++) {
        const char *entry = node_entry(&node, i);
        assert_true(!i || key_compare(node_entry(&node, i - 1), entry) < 0);
        mappings += level ? entry_link(entry).mappings : count_bits(group_members(entry));
        if (level)
            count_tree(census, entry_link(entry), level - 1);
    }
    assert_int_equal(mappings, link.mappings);
}

static void count_chain(struct census *census, struct link link, struct buffer *bytes) {
    for (buffer_clear(bytes); link.page;) {
        count_page(census, link.page);
        assert_ok(file_read_chain(&census->file, &link, bytes, &error));
    }
}

/* Every page has one use. Returns the bytes that a mapping takes. */
static double audit_pages(const char *path) {
    struct census census = {.file = open_file(path)};
    struct root root = {0};
    assert_ok(file_read_root(&census.file, &root, &error));
    census.seen = calloc(census.page_count = root.page_count, sizeof *census.seen);
    assert_non_null(census.seen);
    struct buffer bytes = {0};
    count_tree(&census, root.tree, root.height);
    count_chain(&census, root.settings, &bytes);
    count_chain(&census, root.free_pages, &bytes);
    for (size_t i = 0; i < bytes.size / sizeof(uint64_t); i++)
        count_page(&census, ((uint64_t *)bytes.data)[i]);
    assert_int_equal(census.seen_count + 4, root.page_count); /* the root's own */
    buffer_free(&bytes);
    free(census.seen);
    close(census.file.descriptor);
    close(census.file.folder);
    return (double)(root.page_count * PAGE_BYTES) / (double)root.tree.mappings;
}

static uint64_t fingerprint(const struct mapping *mapping) {
    return XXH3_64bits_withSeed(mapping->id, mapping->id_size,
                                XXH3_64bits(&mapping->uuid, sizeof mapping->uuid) + mapping->kind);
}

/* A scan, during which another handle or release commits the mappings that follow `stored`. */
struct busy_scan {
    struct model *model;
    size_t stored, visited;
    uint64_t sum;
    struct rekey_store *writer;
    const char *old_folder;
};

/* Those that come later are marked by their UUIDs. */
static bool visit_and_commit(void *context, const struct mapping *mapping, rekey_error *error) {
    struct busy_scan *scan = context;
    bool is_later = !memcmp(&mapping->uuid, "later", 5);
    scan->sum += is_later ? 0 : fingerprint(mapping);
    for (int i = 0; i < 3 && scan->visited % 3000 == 0 && scan->stored < scan->model->count; i++) {
        struct mapping *next = scan->model->mappings + scan->stored;
        size_t count = size_min(100, scan->model->count - scan->stored);
        if (!mappings_propose(next, count, uuids_generate, error))
            return false;
        for (size_t j = 0; j < count; j++)
            memcpy(&next[j].uuid, "later", 5);
        if (scan->writer)
            claim_new(scan->writer, next, count);
        else
            claim_in_old_store(scan->old_folder, next, count);
        scan->stored += count;
    }
    scan->visited++;
    return true;
}

static void assert_scan_is_whole(struct rekey_store *store, struct busy_scan *scan) {
    uint64_t expected = 0;
    for (size_t i = 0; i < scan->stored; i++)
        expected += fingerprint(&scan->model->mappings[i]);
    struct store_visitor visitor = {.mapping = visit_and_commit, .context = scan};
    assert_ok(store_scan(store, &visitor, &error));
    assert_int_equal(scan->sum, expected);
}

static void commits_of_any_size_keep_every_mapping_and_page(void **state) {
    (void)state;
    uint64_t seed = 1;
    struct model model = model_create(40000, &seed);
    struct rekey_store *handles[] = {create_store("model"), create_store("model")};
    size_t stored = 0;
    for (size_t commit = 0; stored < 36000; commit++) {
        size_t count = 1 + random_below(&seed, (size_t)1 << random_below(&seed, 13));
        count = size_min(count, 36000 - stored);
        claim_new(handles[random_below(&seed, 2)], model.mappings + stored, count);
        stored += count;
        if (commit % 16 == 0) {
            audit_pages("model");
            assert_holds(handles[random_below(&seed, 2)], &model, stored);
        }
    }
    struct busy_scan scan = {&model, stored, .writer = handles[1]};
    assert_scan_is_whole(handles[0], &scan);
    assert_holds(handles[0], &model, scan.stored);
    audit_pages("model");
    store_close(handles[0]);
    store_close(handles[1]);
    model_free(&model);
}

/* Two series, so that one grows in the middle of the tree. */
static double bytes_for_rising(const char *path, const char *prefixes[2], size_t per_commit) {
    enum {
        COUNT = 100000
    };
    struct rekey_store *store = create_store(path);
    char(*ids)[16] = malloc(COUNT * sizeof *ids);
    struct mapping *mappings = malloc(COUNT * sizeof *mappings);
    assert_true(ids && mappings);
    for (size_t i = 0; i < COUNT; i++) {
        int size = snprintf(ids[i], sizeof *ids, "%s%zu", prefixes[i % 2], 10000 + i / 2);
        mappings[i] = (struct mapping){ids[i], (uint16_t)size, .kind = TEXTS};
    }
    for (size_t done = 0; done < COUNT; done += per_commit)
        claim_new(store, mappings + done, per_commit);
    store_close(store);
    free(ids), free(mappings);
    return audit_pages(path);
}

static void dense_ids_pack_whatever_their_prefix(void **state) {
    (void)state;
    assert_true(bytes_for_rising("plain", (const char *[]){"1", "2"}, 100000) < 19);
    assert_true(bytes_for_rising("scoped", (const char *[]){"de/", "fr/"}, 100000) < 19);
    assert_true(bytes_for_rising("nightly", (const char *[]){"SO", "PO"}, 400) < 21);
}

/* The longest IDs reach every bound with the fewest mappings. */
static struct model long_ids(size_t count) {
#ifdef __SANITIZE_THREAD__
    skip(); /* too slow, and test_library.c has the threads */
#endif
    struct model model = {count, calloc(count, sizeof *model.mappings),
                          malloc(count * ID_MAX_BYTES + 1)};
    assert_true(model.mappings && model.ids);
    for (uint64_t i = 0, seed = 0; i < count; i++) {
        char *id = model.ids + i * ID_MAX_BYTES;
        snprintf(id, ID_MAX_BYTES + 1, "%-*zu", ID_MAX_BYTES, random_below(&seed, SIZE_MAX));
        model.mappings[i] = (struct mapping){id, ID_MAX_BYTES, .kind = TEXTS};
    }
    return model;
}

static void a_store_may_outgrow_the_heap_and_the_cache(void **state) {
    (void)state;
    struct model model = long_ids(260000);
    struct rekey_store *store = create_store("large");
    claim_new(store, model.mappings, 45000);
    assert_holds(store, &model, 45000);
    claim_new(store, model.mappings + 45000, 215000); /* touches too many pages for one commit */
    assert_holds(store, &model, model.count);
    assert_true(audit_pages("large") < 2 * ID_MAX_BYTES);
    assert_ok(store_destroy(store, &error));
    model_free(&model);
}

static void unordered_ids_leave_the_heap_if_there_is_room(void **state) {
    (void)state;
    struct model model = long_ids(250000);
    struct root large = {.page_count = MIB};
    struct pending pending;
    for (int has_room = false; has_room <= true; has_room++) {
        pending_init(&pending, has_room ? AT_FDCWD : -1);
        for (size_t i = 0; i < model.count; i++) {
            model.mappings[i].state = MAPPING_PROPOSED;
            assert_ok(pending_claim(&pending, NULL, &large, &model.mappings[i], 1, &error));
        }
        assert_int_equal(pending.full, !has_room);
        assert_int_equal(mappings_all_settled(model.mappings, model.count), has_room);
        assert_true(has_room ? !pending.heap_bytes : pending.heap_bytes < PENDING_HEAP_MAX + MIB);
        for (size_t i = 0; has_room && i < model.count; i += 7) {
            model.mappings[i].state = MAPPING_PROPOSED;
            assert_ok(pending_claim(&pending, NULL, &large, &model.mappings[i], 1, &error));
            assert_int_equal(model.mappings[i].state, MAPPING_FOUND);
        }
        pending_clear(&pending);
    }
    model_free(&model);
}

static void settings_may_take_many_pages(void **state) {
    (void)state;
    struct rekey_store *store = create_store("kinds");
    struct mapping mapping = {"1", 1, .kind = INTEGERS};
    claim_new(store, &mapping, 1);
    char names[300][16];
    rekey_kind kinds[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        snprintf(names[i], sizeof *names, "kind%zu", i);
        kinds[i] = (rekey_kind){names[i], REKEY_TEXT};
    }
    for (size_t count = 100; count <= COUNT_OF(kinds); count += 100) {
        store_close(store);
        assert_ok(store_open("kinds", STORE_EXISTING,
                             &(struct settings_change){kinds, .kind_count = count},
                             &(struct store_options){0}, &store, &error));
        assert_int_equal(store_settings(store)->kind_count, count + 2);
        audit_pages("kinds");
    }
    store_close(store);
}

/* LMDB itself finds so many records, and first the settings, with a format that 0.1.0 refuses. */
static void assert_lmdb_reads(const char *path, size_t expected) {
    MDB_env *environment;
    MDB_txn *transaction;
    MDB_dbi table;
    MDB_cursor *cursor;
    if (mdb_env_create(&environment) ||
        mdb_env_open(environment, path, MDB_NOSUBDIR | MDB_NOLOCK | MDB_RDONLY, 0) ||
        mdb_txn_begin(environment, NULL, MDB_RDONLY, &transaction) ||
        mdb_dbi_open(transaction, NULL, 0, &table) || mdb_cursor_open(transaction, table, &cursor))
        abort();
    size_t count = 0;
    for (MDB_val key, value; !mdb_cursor_get(cursor, &key, &value, MDB_NEXT); count++)
        assert_true(count || memmem(value.mv_data, value.mv_size, "{\"format\":2", 11));
    assert_int_equal(count, expected);
    mdb_cursor_close(cursor);
    mdb_txn_abort(transaction);
    mdb_env_close(environment);
}

static void format_1_is_read_while_it_grows_and_is_then_upgraded_whole(void **state) {
    (void)state;
    uint64_t seed = 2;
    struct model model = model_create(24000, &seed);
    claim_in_old_store("old", model.mappings, 20000);
    struct rekey_store *reader, *writer;
    struct store_options options = {0};
    assert_ok(store_open("old", STORE_EXISTING, NULL, &options, &reader, &error) &&
              store_open("old", STORE_EXISTING, NULL, &options, &writer, &error));
    struct busy_scan scan = {&model, 20000, .old_folder = "old"};
    assert_scan_is_whole(reader, &scan);
    assert_holds(reader, &model, scan.stored);
    assert_int_equal(access("old/" MAPPINGS_FILE, F_OK), -1);

    assert_int_equal(link("old/data.mdb", "sealed"), 0); /* as a running 0.1.0 holds it */
    claim_new(writer, model.mappings + scan.stored, model.count - scan.stored);
    assert_holds(reader, &model, model.count);
    assert_lmdb_reads("sealed", scan.stored + 1);
    assert_lmdb_reads("old/data.mdb", 1);
    assert_ok(store_sync(reader, &error));
    assert_string_equal(store_settings(writer)->identity, "old");
    audit_pages("old");
    store_close(reader);
    store_close(writer);
    model_free(&model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commits_of_any_size_keep_every_mapping_and_page),
        cmocka_unit_test(dense_ids_pack_whatever_their_prefix),
        cmocka_unit_test(a_store_may_outgrow_the_heap_and_the_cache),
        cmocka_unit_test(unordered_ids_leave_the_heap_if_there_is_room),
        cmocka_unit_test(settings_may_take_many_pages),
        cmocka_unit_test(format_1_is_read_while_it_grows_and_is_then_upgraded_whole),
    };
    return RUN_IN_SCRATCH_FOLDER(tests);
}
