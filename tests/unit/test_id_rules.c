#include "unit.h"

#include "ids/rules.h"

#define MISSING "(missing)"
#define REJECTED "(rejected)"
#define SAME NULL

static const struct slice TOKENS[] = {{"GUEST", 5}, {"099999", 6}};

static struct kind kind_with(rekey_rule rule) {
    return (struct kind){"order", rule, 0, true, TOKENS, COUNT_OF(TOKENS), false};
}

static void check(rekey_rule rule, const char *cell, const char *expected) {
    struct kind kind = kind_with(rule);
    struct slice id;
    enum id_verdict verdict = id_from_cell(&kind, slice_of(cell), &id);
    struct slice outcome = verdict == ID_GOOD      ? id
                           : verdict == ID_MISSING ? SLICE(MISSING)
                                                   : SLICE(REJECTED);
    if (!slice_equal(outcome, slice_of(expected ? expected : cell)))
        fail_msg("%s under %s gave %.*s", cell, rule_name(rule), SLICE_ARGS(outcome));
}

static void cells_are_judged_as_the_manual_says(void **state) {
    (void)state;
    const struct {
        const char *cells[14];
        const char *integer, *mixed, *text;
    } rows[] = {
        {{"123", " 123\t", "123\xc2\xa0"}, "123", "123", "123"},
        {{"000123", "123.0", "123,00", "'123", "=\"123\"", "=\"0123\"", "123.0000"},
         "123",
         "123",
         SAME},
        {{"1234.000"}, "1234", "1234", SAME},
        {{"#1001", "CA-2016-152156", "C536379", "-1", "12e45", "12.5", "#1001.1", "guest", "A#1",
          "Nil", "M\xc3\xbcller", "10.20.30"},
         REJECTED,
         SAME,
         SAME},
        {{"=\"C5\""}, REJECTED, "C5", SAME},
        {{"1,234", "1.234", "1.000", "1 234", "1,234,567", "1.234,00", "1'234", "12,34,567",
          "1\u00a0234", "'1,234"},
         REJECTED,
         REJECTED,
         SAME},
        {{"1.23E+11", "1,23e+11", "1E+15", "#N/A", "#REF!", "#DIV/0!", "#NAME?", "#WERT!", "#####"},
         REJECTED,
         REJECTED,
         REJECTED},
        {{"a\x01", "a\x7f", "a\xc2\x85", "M\xfcller", "\ufeff1", "customer#7", "rekey#1"},
         REJECTED,
         REJECTED,
         REJECTED},
        {{"0", "0.0", "000", "0.000", "99999", "99999.0"}, MISSING, MISSING, SAME},
        {{"", " ", "NULL", "null", "\\N", "NA", "N/A", "n/a", "NaN", "nan", "None", "GUEST",
          "099999"},
         MISSING,
         MISSING,
         MISSING},
        {{"Null", "(null)", "<NULL>", "[Null]", "\\\\N", "<NA>", "undefined", "-", " ?? ", "...",
          "\u2014"},
         MISSING,
         MISSING,
         MISSING},
        {{"#", "-#", "----", "(null", "nulls", "(NA)", "-a"}, REJECTED, SAME, SAME},
        {{"12345678901234567890123456789012345678"}, SAME, SAME, SAME},
        {{"123456789012345678901234567890123456789"}, REJECTED, REJECTED, SAME},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        for (const char *const *cell = rows[i].cells; *cell; cell++) {
            check(REKEY_INTEGER, *cell, rows[i].integer);
            check(REKEY_MIXED, *cell, rows[i].mixed);
            check(REKEY_TEXT, *cell, rows[i].text);
        }
    }
}

static void words_that_a_store_may_hold_stay_its_ids(void **state) {
    (void)state;
    struct kind kind = kind_with(REKEY_MIXED);
    struct slice id;
    for (const char *const *word = (const char *[]){"undefined", "(null)", "-", "GUEST", NULL};
         *word; word++) {
        assert_int_equal(id_as_stored(&kind, slice_of(*word), &id), ID_GOOD);
        assert_slice_equal(id, slice_of(*word));
    }
    assert_int_equal(id_as_stored(&kind, SLICE("NULL"), &id), ID_MISSING);
}

static void doubtful_ids_are_told_from_their_likes(void **state) {
    (void)state;
    const struct {
        const char *ids[20];
        enum id_verdict verdict;
    } rows[] = {
        {{"1.2345678E7", "1.0e7", "+7001", "+7001.0", "7001.", "'7001'", "\"7001\"", "`7001",
          "\uff17\uff10", "7\uff101"},
         ID_DRESSED_NUMBER},
        {{"7002;7003", "7002, 7003", "1|2|3", "[7002]", "{1,2}", "7002 7003", "7002;"}, ID_LIST},
        {{"9466b527-ec74-40ae-9f0e-163d23a77192", "F466B527-EC74-40AE-9F0E-163D23A77192"},
         ID_IS_UUID},
        {{"7001", "#1001", "12e45", "12.5", "1001.1", "10.20.30", "2024/17", "2024-17", "2024 17",
          "-1", "C+7001", "7001a", "A;B", "9466b527ec7440ae9f0e163d23a77192", "112-3456789-1234567",
          "\uff21\uff11"},
         ID_GOOD},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        for (const char *const *id = rows[i].ids; *id; id++)
            if (id_doubt(slice_of(*id)) != rows[i].verdict)
                fail_msg("%s gave %d", *id, id_doubt(slice_of(*id)));
}

static void text_may_have_400_bytes(void **state) {
    (void)state;
    char cell[402] = {0};
    memset(cell, 'x', 400);
    check(REKEY_TEXT, cell, SAME);
    cell[400] = 'x';
    check(REKEY_TEXT, cell, REJECTED);
}

static void stored_ids_are_fixed_points_and_widening_respells_none(void **state) {
    (void)state;
    const char *const parts[] = {"0", "00",  "1",  "25", ".", ",", " ",
                                 "'", "=\"", "\"", "e",  "+", "#", "A"};
    struct kind integer = kind_with(REKEY_INTEGER), mixed = kind_with(REKEY_MIXED);
    uint64_t seed = 1;
    for (int round = 0; round < 100000; round++) {
        char cell[32], *end = cell;
        for (size_t count = 1 + random_below(&seed, 7); count--;)
            end = stpcpy(end, parts[random_below(&seed, COUNT_OF(parts))]);
        struct slice id, again;
        struct kind kind = kind_with((rekey_rule)(round % 3));
        if (id_from_cell(&kind, slice_of(cell), &id) == ID_GOOD) {
            assert_int_equal(id_from_cell(&kind, id, &again), ID_GOOD);
            assert_slice_equal(id, again);
        }
        enum id_verdict narrow = id_from_cell(&integer, slice_of(cell), &id);
        if (narrow <= ID_MISSING)
            assert_int_equal(id_from_cell(&mixed, slice_of(cell), &again), narrow);
        if (narrow == ID_GOOD)
            assert_slice_equal(id, again);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_are_judged_as_the_manual_says),
        cmocka_unit_test(words_that_a_store_may_hold_stay_its_ids),
        cmocka_unit_test(doubtful_ids_are_told_from_their_likes),
        cmocka_unit_test(text_may_have_400_bytes),
        cmocka_unit_test(stored_ids_are_fixed_points_and_widening_respells_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
