#include "unit.h"

#include "store/table/ledger.h"

static const struct kind order = {.name = "order"};

static bool takes_off(struct ledger *ledger, struct mapping *mapping) {
    bool mine;
    assert_ok(ledger_take_off(ledger, mapping, &mine, &error));
    return mine;
}

static void a_key_has_one_put_in_flight_and_none_once_settled(void **state) {
    (void)state;
    struct ledger ledger = LEDGER_INIT;
    struct mapping first = mapping_of(&order, SLICE("7")), second = first;
    assert_true(takes_off(&ledger, &first));
    assert_false(takes_off(&ledger, &second));
    ledger_land(&ledger, &first); /* it failed */
    assert_true(takes_off(&ledger, &second));
    second.state = MAPPING_CREATED;
    second.uuid.bytes[0] = 9;
    assert_ok(ledger_remember(&ledger, &second, 1, &error));
    ledger_land(&ledger, &second);
    assert_false(takes_off(&ledger, &first));
    assert_int_equal(first.state, MAPPING_FOUND);
    assert_true(uuid_equal(&first.uuid, &second.uuid));
    ledger_free(&ledger);
}

static void memory_is_bounded_and_forgetting_is_announced(void **state) {
    (void)state;
    struct ledger ledger = LEDGER_INIT;
    ledger.generation_bytes = 4 * KIB;
    for (unsigned i = 0; i < 2000; i++) {
        struct mapping next = mapping_of(&order, (struct slice){(char *)&i, sizeof i});
        next.state = MAPPING_CREATED;
        assert_ok(ledger_remember(&ledger, &next, 1, &error));
        struct mapping oldest = mapping_of(&order, SLICE("\0\0\0\0"));
        ledger_recall(&ledger, &oldest, 1);
        assert_int_equal(mapping_settled(&oldest), ledger.forgettings == 0);
        assert_true(key_table_bytes(&ledger.recent) + key_table_bytes(&ledger.older) < 16 * KIB);
    }
    assert_true(ledger.forgettings > 0);
    ledger_free(&ledger);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_has_one_put_in_flight_and_none_once_settled),
        cmocka_unit_test(memory_is_bounded_and_forgetting_is_announced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
