/* Whole translations of seeded files, in chunks far smaller than the program would use. */
#include "random_csv.h"
#include "scratch.h"

#include "base/text.h"
#include "commands/translate/translate.h"

enum {
    IDS = 60
};

struct example {
    struct buffer csv;
    struct buffer good; /* without the rows that are left out */
    struct buffer bad;  /* the header and the rejected rows */
    struct row_counts rows;
};

static void append_row(uint64_t *seed, char delimiter, size_t columns, size_t id_column,
                       struct buffer *row) {
    for (size_t column = 0; column < columns; column++) {
        buffer_append(row, &delimiter, column > 0);
        if (column != id_column)
            append_random_cell(seed, delimiter, row);
        else if (random_below(seed, 2))
            buffer_printf(row, "%zu", 1 + random_below(seed, IDS));
        else
            buffer_printf(row, "\"%zu\"", 1 + random_below(seed, IDS));
    }
}

static struct example make_example(uint64_t *seed) {
    struct example example = {0};
    char delimiter = ",;\t|"[random_below(seed, 4)];
    size_t columns = 2 + random_below(seed, 4), id_column = random_below(seed, columns);
    for (size_t column = 0; column < columns; column++)
        buffer_printf(&example.csv, "%.*s%s", column > 0, &delimiter,
                      column == id_column ? "id" : "c");
    buffer_printf(&example.csv, "%s", random_line_end(seed));
    buffer_append_slice(&example.good, buffer_slice(&example.csv));
    buffer_append_slice(&example.bad, buffer_slice(&example.csv));

    for (size_t left = 1 + random_below(seed, 150); left--; example.rows.read++) {
        size_t sort = example.rows.read ? random_below(seed, 20) : 2;
        struct buffer row = {0};
        if (sort == 0)
            buffer_append(&row, &delimiter, 1);
        else
            append_row(seed, delimiter, columns + (sort == 1), id_column, &row);
        buffer_printf(&row, "%s", left || random_below(seed, 2) ? random_line_end(seed) : "");
        buffer_append_slice(&example.csv, buffer_slice(&row));
        if (sort)
            buffer_append_slice(sort == 1 ? &example.bad : &example.good, buffer_slice(&row));
        ++*(sort == 0   ? &example.rows.skipped
            : sort == 1 ? &example.rows.rejected
                        : &example.rows.written);
        buffer_free(&row);
    }
    return example;
}

static void put_old_ids_back(struct rekey_store *store, struct slice text,
                             struct buffer *restored) {
    char ids[IDS][4];
    struct mapping mappings[IDS];
    for (size_t i = 0; i < IDS; i++) {
        snprintf(ids[i], sizeof ids[i], "%zu", i + 1);
        mappings[i] = mapping_of(store_settings(store)->kinds, slice_of(ids[i]));
    }
    assert_ok(store_find(store, mappings, IDS, &error));
    while (text.size) {
        struct uuid uuid;
        bool found = uuid_from_text(slice_head(text, UUID_TEXT_SIZE), &uuid);
        for (size_t i = 0; found && i < IDS; i++)
            if (mapping_settled(&mappings[i]) && uuid_equal(&mappings[i].uuid, &uuid))
                buffer_printf(restored, "%s", ids[i]);
        if (!found) {
            assert_false(is_digit(*text.data));
            buffer_append(restored, text.data, 1);
        }
        text = slice_from(text, found ? UUID_TEXT_SIZE : 1);
    }
}

static struct row_counts translate_example(uint64_t *seed) {
    struct run_options options = {.threads = 1 + (unsigned)random_below(seed, 16),
                                  .chunk_bytes = 1 + random_below(seed, 300),
                                  .max_rejects.rows = 1000};
    struct translate_request request = {.inputs = {(const char *[]){"in.csv"}, 1},
                                        .destination.file = "out.csv",
                                        .columns.ids = {(const char *[]){"order=id"}, 1},
                                        .store.location = "store"};
    struct run run;
    struct runtime runtime = {.progress = &(struct progress){0}, .work_dir = "."};
    run_init(&run, "translate", &options, &runtime);
    assert_ok(translate(&run, &request, &error));
    assert_null(run.list.files.items[0].error);
    struct row_counts rows = run.list.files.items[0].rows;
    run_free(&run);
    return rows;
}

static void putting_the_old_ids_back_restores_the_input(void **state) {
    (void)state;
    struct rekey_store *store;
    assert_ok(store_open("store", STORE_CREATE_NEW, &(struct settings_change){0},
                         &(struct store_options){0}, &store, &error));
    for (uint64_t round = 0; round < 80; round++) {
        uint64_t seed = round;
        struct example example = make_example(&seed);
        write_whole_file("in.csv", buffer_slice(&example.csv));
        struct row_counts rows = translate_example(&seed);
        assert_memory_equal(&rows, &example.rows, sizeof rows);

        struct buffer written = {0}, restored = {0};
        read_whole_file("out.csv", &written);
        put_old_ids_back(store, buffer_slice(&written), &restored);
        assert_string_equal(buffer_string(&restored), buffer_string(&example.good));
        if (rows.rejected) {
            read_whole_file("out.csv.rejects.csv", &written);
            assert_string_equal(buffer_string(&written), buffer_string(&example.bad));
        }
        buffer_free(&written), buffer_free(&restored);
        buffer_free(&example.csv), buffer_free(&example.good), buffer_free(&example.bad);
    }
    store_close(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(putting_the_old_ids_back_restores_the_input)};
    return RUN_IN_SCRATCH_FOLDER(tests);
}
