#include "scratch.h"

#include "io/sorter.h"

enum {
    RECORD_MAX = 40
};

struct record {
    size_t size;
    char bytes[RECORD_MAX];
};

static struct slice bytes_of(const struct record *record) {
    return (struct slice){record->bytes, record->size};
}

static int compare(const void *a, const void *b) {
    return slice_compare(bytes_of(a), bytes_of(b));
}

/* Few letters, NUL among them, after a shared prefix: ties, prefixes and long equal runs abound. */
static void check_sorting(uint64_t seed, size_t count, size_t memory) {
    struct record *records = calloc(count + 1, sizeof *records);
    struct sorter *sorter;
    assert_non_null(records);
    assert_ok(sorter_create("spill", memory, NULL, &sorter, &error));
    size_t prefix = random_below(&seed, 20), letters = 1 + random_below(&seed, 4);
    for (struct record *record = records; record < records + count; record++) {
        record->size = random_below(&seed, RECORD_MAX);
        for (size_t i = prefix; i < record->size; i++)
            record->bytes[i] = "\0\1a\xff"[random_below(&seed, letters)];
        assert_ok(sorter_add(sorter, bytes_of(record), &error));
    }
    qsort(records, count, sizeof *records, compare);
    for (size_t i = 0; i <= count; i++) {
        struct slice next;
        assert_ok(sorter_next(sorter, &next, &error));
        assert_true(i < count ? next.data && slice_equal(next, bytes_of(&records[i])) : !next.data);
    }
    sorter_free(sorter);
    free(records);
}

static void the_order_is_that_of_qsort_in_any_memory(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++)
        check_sorting(seed, seed * seed, seed % 2 ? MIB : 100 + 50 * seed);
}

static void runs_spill_to_a_file_that_has_no_name(void **state) {
    (void)state;
    check_sorting(7, 80000, 256 * KIB);
    assert_int_equal(rmdir("spill"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_order_is_that_of_qsort_in_any_memory),
        cmocka_unit_test(runs_spill_to_a_file_that_has_no_name),
    };
    return RUN_IN_SCRATCH_FOLDER(tests);
}
