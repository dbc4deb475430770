/* The conversions between a UUID and its text, against libuuid's. */
#include "unit.h"

#include "base/uuid.h"

#include <uuid/uuid.h>

static void any_uuid_is_written_as_libuuid_writes_it(void **state) {
    (void)state;
    for (uint64_t round = 0, seed = 1; round < 10000; round++) {
        struct uuid uuid;
        char expected[UUID_STR_LEN];
        for (size_t i = 0; i < sizeof uuid.bytes; i++)
            uuid.bytes[i] = (uint8_t)random_below(&seed, 256);
        uuid_unparse_lower(uuid.bytes, expected);
        assert_string_equal(uuid_text(&uuid).text, expected);
    }
}

static void any_byte_in_any_place_is_read_as_libuuid_reads_it(void **state) {
    (void)state;
    for (size_t place = 0; place < UUID_TEXT_SIZE; place++) {
        for (int byte = 1; byte <= UINT8_MAX; byte++) {
            char text[] = "0123abcd-89EF-4a5B-9c67-fedcba987654";
            struct uuid ours, theirs;
            text[place] = (char)byte;
            bool valid = uuid_parse(text, theirs.bytes) == 0;
            assert_int_equal(uuid_from_text(slice_of(text), &ours), valid);
            assert_true(!valid || uuid_equal(&ours, &theirs));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_uuid_is_written_as_libuuid_writes_it),
        cmocka_unit_test(any_byte_in_any_place_is_read_as_libuuid_reads_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
