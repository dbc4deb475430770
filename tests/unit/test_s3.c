#include "unit.h"

#include "aws/s3/write.h"

static void assert_address(const char *url, const char *server, bool is_configured,
                           const char *authority, const char *expected_path) {
    struct endpoint endpoint = {.is_configured = is_configured};
    struct buffer path = {0};
    assert_true(url_parse(server, &endpoint.url));
    assert_ok(s3_check_url(url, &error));
    s3_address(s3_bucket(url), s3_key(url), &endpoint, &path);
    assert_string_equal(endpoint.url.authority, authority);
    assert_string_equal(buffer_string(&path), expected_path);
    buffer_free(&path);
}

static void a_bucket_is_the_host_only_where_aws_has_a_certificate_for_it(void **state) {
    (void)state;
    const char *aws = "https://s3.eu-west-1.amazonaws.com", *host = aws + strlen("https://");
    assert_address("s3://b-1/a b/../+~%", aws, false, "b-1.s3.eu-west-1.amazonaws.com",
                   "/a%20b/../%2B~%25");
    assert_address("s3://b-1", aws, false, "b-1.s3.eu-west-1.amazonaws.com", "/");
    assert_address("s3://b.1/a", aws, false, host, "/b.1/a");
    assert_address("s3://Old_Name/", aws, false, host, "/Old_Name");
    assert_address("s3://b-1//a", "http://127.0.0.1:1", true, "127.0.0.1:1", "/b-1//a");
}

static void parts_keep_to_the_limits_and_hold_five_terabytes(void **state) {
    (void)state;
    uint64_t total = 0;
    for (unsigned number = 1; number <= S3_PARTS_MAX; number++) {
        assert_in_range(s3_part_size(number), 5 * MIB, 5 * KIB * MIB);
        total += s3_part_size(number);
    }
    assert_true(total > 5 * MIB * MIB);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bucket_is_the_host_only_where_aws_has_a_certificate_for_it),
        cmocka_unit_test(parts_keep_to_the_limits_and_hold_five_terabytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
