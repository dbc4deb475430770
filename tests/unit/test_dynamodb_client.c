/* The parts of the client that need no server. Addresses here are only ever parsed. */
#include "unit.h"

#include "aws/credentials.h"
#include "aws/dynamodb/pacing.h"
#include "aws/endpoint.h"
#include "aws/ini.h"

#include <math.h>
#include <stdlib.h>

static int clear_environment(void **state) {
    (void)state;
    return clearenv();
}

static void assert_url(const struct profile *profile, const char *expected) {
    struct endpoint endpoint;
    assert_ok(endpoint_find(profile, &endpoint, &error));
    assert_string_equal(endpoint.url, expected);
}

static void endpoints_are_found_in_order(void **state) {
    (void)state;
    struct profile profile = {.config = json_pack("{ss}", "region", "eu-west-1")};
    assert_url(&profile, "https://dynamodb.eu-west-1.amazonaws.com/");
    setenv("AWS_DEFAULT_REGION", "cn-north-1", 1);
    assert_url(&profile, "https://dynamodb.cn-north-1.amazonaws.com.cn/");
    setenv("AWS_REGION", "us-east-2", 1);
    assert_url(&profile, "https://dynamodb.us-east-2.amazonaws.com/");
    json_object_set_new(profile.config, "endpoint_url", json_string("http://a:1"));
    assert_url(&profile, "http://a:1/");
    profile.services = json_pack("{ss}", "dynamodb.endpoint_url", "http://b/path");
    assert_url(&profile, "http://b/path");
    setenv("AWS_ENDPOINT_URL", "http://[::1]:3", 1);
    assert_url(&profile, "http://[::1]:3/");
    setenv("AWS_ENDPOINT_URL_DYNAMODB", "https://user:password@d", 1);
    assert_url(&profile, "https://d/");
    json_object_set_new(profile.config, "ignore_configured_endpoint_urls", json_string("True"));
    assert_url(&profile, "https://dynamodb.us-east-2.amazonaws.com/");
    setenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "false", 1);
    assert_url(&profile, "https://d/");
    profile_free(&profile);
}

static void bad_regions_and_endpoints_are_refused(void **state) {
    (void)state;
    struct profile profile = {0};
    struct endpoint endpoint;
    rekey_error error;
    assert_false(endpoint_find(&profile, &endpoint, &error));
    setenv("AWS_REGION", "example.com/", 1);
    assert_false(endpoint_find(&profile, &endpoint, &error));
    setenv("AWS_REGION", "us-east-1", 1);
    setenv("AWS_USE_FIPS_ENDPOINT", "true", 1);
    assert_false(endpoint_find(&profile, &endpoint, &error));
    setenv("AWS_ENDPOINT_URL", "https://fips", 1);
    assert_url(&profile, "https://fips/");
    setenv("AWS_ENDPOINT_URL", "ftp://host", 1);
    assert_false(endpoint_find(&profile, &endpoint, &error));
}

static void container_keys_come_only_from_trusted_places(void **state) {
    (void)state;
    const char *good[] = {"https://example.com/k", "http://127.0.0.9:80/", "http://[::1]/",
                          "http://169.254.170.2/v2", "http://[fd00:ec2::23]/"};
    const char *bad[] = {"http://example.com/", "http://127.0.0.1.example.com/", "file:///keys",
                         "http://169.254.170.2@example.com/", "localhost"};
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(credentials_url_allowed(good[i]));
        assert_false(credentials_url_allowed(bad[i]));
    }
}

static void profile_files_are_read_as_the_aws_tools_read_them(void **state) {
    (void)state;
    json_t *sections = json_object();
    assert_ok(ini_parse(SLICE("# note\r\n[profile  \"a b\"] ; note\r\n  Region = x ;y\r\n"
                              "  s3 =\n    region = z\n  role_arn: a:b\n[empty]"),
                        sections, &error));
    json_t *expected = json_pack("{s{ss ss ss ss} s{}}", "profile a b", "region", "x ;y", "s3", "",
                                 "s3.region", "z", "role_arn", "a:b", "empty");
    assert_true(json_equal(sections, expected));
    rekey_error error;
    assert_false(ini_parse(SLICE("[a]\nhush"), sections, &error));
    assert_string_equal(error.message, "2: expected [section] or name = value");
    json_decref(sections);
    json_decref(expected);
}

static void keys_are_refreshed_early_but_not_constantly(void **state) {
    (void)state;
    struct credentials keys;
    assert_ok(credentials_parse(SLICE("{\"AccessKeyId\": \"a\", \"SecretAccessKey\": \"b\", "
                                      "\"Expiration\": \"1970-01-01T03:00:00.25+02:00\"}"),
                                "Token", "test", &keys, &error));
    assert_int_equal(keys.expiry, 3600);
    assert_true(credentials_refresh_delay(&keys, 0) == 2700);
    assert_true(credentials_refresh_delay(&keys, 3000) == 300);
    assert_true(credentials_refresh_delay(&keys, 9000) == 1);
    keys.expiry = 0;
    assert_true(isinf(credentials_refresh_delay(&keys, 0)));
}

static void a_burst_of_throttling_cuts_the_window_once(void **state) {
    (void)state;
    struct pacing pacing = pacing_of(64, 0);
    for (int i = 0; i < 64; i++)
        pacing_throttled(&pacing, 1, 2);
    assert_true(pacing_has_room(&pacing, 43) && !pacing_has_room(&pacing, 44));
    for (int i = 3; i < 100; i++)
        pacing_throttled(&pacing, i, i);
    assert_true(pacing_has_room(&pacing, 0) && !pacing_has_room(&pacing, 1));
    for (int i = 0; i < 5000; i++)
        pacing_succeeded(&pacing);
    assert_true(pacing_has_room(&pacing, 63) && !pacing_has_room(&pacing, 64));
}

static void idle_time_buys_no_burst_of_writes(void **state) {
    (void)state;
    struct pacing pacing = pacing_of(64, 1000);
    int writes = 0;
    for (; pacing.next_write <= 500; writes++)
        pacing_charge(&pacing, 2, 500);
    assert_in_range(writes, 10, 11);
    assert_true(pacing_back_off(1, 1) < pacing_back_off(2, 1) && pacing_back_off(9999, 1) == 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(endpoints_are_found_in_order, clear_environment),
        cmocka_unit_test_setup(bad_regions_and_endpoints_are_refused, clear_environment),
        cmocka_unit_test(container_keys_come_only_from_trusted_places),
        cmocka_unit_test(profile_files_are_read_as_the_aws_tools_read_them),
        cmocka_unit_test(keys_are_refreshed_early_but_not_constantly),
        cmocka_unit_test(a_burst_of_throttling_cuts_the_window_once),
        cmocka_unit_test(idle_time_buys_no_burst_of_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
