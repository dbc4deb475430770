#include "unit.h"

#include "store/table/cache.h"

static const struct kind order = {.name = "order"};

static bool begins_put(struct table_cache *cache, struct mapping *mapping) {
    bool mine;
    assert_ok(cache_begin_put(cache, mapping, &mine, &error));
    return mine;
}

static void a_key_has_one_put_in_flight_and_none_once_settled(void **state) {
    (void)state;
    struct table_cache cache = TABLE_CACHE_INIT;
    struct mapping first = mapping_of(&order, SLICE("7")), second = first;
    assert_true(begins_put(&cache, &first));
    assert_false(begins_put(&cache, &second));
    cache_end_put(&cache, &first); /* it failed */
    assert_true(begins_put(&cache, &second));
    second.state = MAPPING_CREATED;
    second.uuid.bytes[0] = 9;
    assert_ok(cache_remember(&cache, &second, 1, &error));
    cache_end_put(&cache, &second);
    assert_false(begins_put(&cache, &first));
    assert_int_equal(first.state, MAPPING_FOUND);
    assert_true(uuid_equal(&first.uuid, &second.uuid));
    cache_free(&cache);
}

static void memory_is_bounded_and_forgetting_is_announced(void **state) {
    (void)state;
    struct table_cache cache = TABLE_CACHE_INIT;
    cache.generation_bytes = 4 * KIB;
    for (unsigned i = 0; i < 2000; i++) {
        struct mapping next = mapping_of(&order, (struct slice){(char *)&i, sizeof i});
        next.state = MAPPING_CREATED;
        assert_ok(cache_remember(&cache, &next, 1, &error));
        struct mapping oldest = mapping_of(&order, SLICE("\0\0\0\0"));
        cache_recall(&cache, &oldest, 1);
        assert_int_equal(mapping_settled(&oldest), cache.forgettings == 0);
        assert_true(mapping_table_bytes(&cache.recent) + mapping_table_bytes(&cache.older) <
                    16 * KIB);
    }
    assert_true(cache.forgettings > 0);
    cache_free(&cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_has_one_put_in_flight_and_none_once_settled),
        cmocka_unit_test(memory_is_bounded_and_forgetting_is_announced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
