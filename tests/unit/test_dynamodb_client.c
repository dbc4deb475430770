/* The parts of the client that need no server. Addresses here are only ever parsed. */
#include "unit.h"

#include "aws/credentials/agent.h"
#include "aws/credentials/sts.h"
#include "aws/dynamodb/service.h"
#include "aws/dynamodb/table_name.h"
#include "aws/ini.h"
#include "aws/xml.h"

#include <math.h>
#include <stdlib.h>

static int clear_environment(void **state) {
    (void)state;
    return clearenv();
}

static bool find(const struct profile *profile, const struct aws_service *service,
                 struct endpoint *endpoint, rekey_error *error) {
    struct region region;
    return region_find(profile, &region, error) &&
           endpoint_find(profile, service, &region, endpoint, error);
}

static void assert_url(const struct profile *profile, const char *expected) {
    struct endpoint endpoint = {0};
    assert_ok(find(profile, &DYNAMODB_SERVICE, &endpoint, &error));
    char url[2048];
    snprintf(url, sizeof url, "http%s://%s%s", endpoint.url.secure ? "s" : "",
             endpoint.url.authority, endpoint.url.path);
    assert_string_equal(url, expected);
}

static void endpoints_are_found_in_order(void **state) {
    (void)state;
    json_t *config = json_pack("{ss}", "region", "eu-west-1");
    json_t *services = json_pack("{ss ss}", "dynamodb.endpoint_url", "http://b/path",
                                 "sts.endpoint_url", "http://c");
    struct profile profile = {.config = config};
    assert_url(&profile, "https://dynamodb.eu-west-1.amazonaws.com/");
    setenv("AWS_DEFAULT_REGION", "cn-north-1", 1);
    assert_url(&profile, "https://dynamodb.cn-north-1.amazonaws.com.cn/");
    setenv("AWS_REGION", "us-east-2", 1);
    assert_url(&profile, "https://dynamodb.us-east-2.amazonaws.com/");
    json_object_set_new(config, "endpoint_url", json_string("http://a:1"));
    assert_url(&profile, "http://a:1/");
    profile.services = services;
    assert_url(&profile, "http://b/path");
    setenv("AWS_ENDPOINT_URL", "http://[::1]:3", 1);
    assert_url(&profile, "http://[::1]:3/");
    setenv("AWS_ENDPOINT_URL_DYNAMODB", "https://user:password@d", 1);
    assert_url(&profile, "https://d/");
    json_object_set_new(config, "ignore_configured_endpoint_urls", json_string("True"));
    assert_url(&profile, "https://dynamodb.us-east-2.amazonaws.com/");
    setenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "false", 1);
    assert_url(&profile, "https://d/");
    json_decref(config);
    json_decref(services);
}

static void each_partition_has_its_own_hosts(void **state) {
    (void)state;
    const char *cases[][2] = {{"us-gov-west-1", "sts.us-gov-west-1.amazonaws.com"},
                              {"eusc-de-east-1", "sts.eusc-de-east-1.amazonaws.eu"},
                              {"us-iso-east-1", "sts.us-iso-east-1.c2s.ic.gov"},
                              {"us-isob-east-1", "sts.us-isob-east-1.sc2s.sgov.gov"},
                              {"eu-isoe-west-1", "sts.eu-isoe-west-1.cloud.adc-e.uk"},
                              {"us-isof-south-1", "sts.us-isof-south-1.csp.hci.ic.gov"}};
    setenv("AWS_ENDPOINT_URL_DYNAMODB", "http://other", 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct endpoint endpoint;
        setenv("AWS_REGION", cases[i][0], 1);
        assert_ok(find(&(struct profile){0}, &STS_SERVICE, &endpoint, &error));
        assert_string_equal(endpoint.url.host, cases[i][1]);
    }
}

static void instance_metadata_has_an_address_for_each_mode(void **state) {
    (void)state;
    struct profile profile = {0};
    struct url url;
    assert_ok(agent_find_instance(&profile, &url, &error));
    assert_string_equal(url.host, "169.254.169.254");
    setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "ipv6", 1);
    assert_ok(agent_find_instance(&profile, &url, &error));
    assert_string_equal(url.host, "[fd00:ec2::254]");
    setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://given", 1);
    assert_ok(agent_find_instance(&profile, &url, &error));
    assert_string_equal(url.host, "given");
    setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "6", 1);
    assert_false(agent_find_instance(&profile, &url, &(rekey_error){0}));
}

static void only_the_arn_of_a_table_is_a_name(void **state) {
    (void)state;
    struct table_name name;
    assert_ok(
        table_name_parse("arn:aws-cn:dynamodb:cn-north-1:123456789012:table/ids", &name, &error));
    assert_string_equal(name.bare, "ids");
    assert_string_equal(name.region.name, "cn-north-1");
    const char *bad[] = {"arn:aws:dynamodb:eu-west-1:123456789012:table/ids/index/a",
                         "arn:aws:dynamodb::123456789012:table/ids", "arn:aws:s3:::ids",
                         "arn:aws:dynamodb:eu-west-1:123456789012:table/",
                         "arn:aws:dynamodb:a.b/:123456789012:table/ids"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(table_name_parse(bad[i], &name, &(rekey_error){0}));
}

static void xml_keeps_text_and_repeated_elements(void **state) {
    (void)state;
    json_t *document =
        xml_parse(SLICE("<a xmlns='x'>\n <b><c> 1&amp;&#233;</c></b><b><c/></b></a>"));
    const json_t *list = xml_children(xml_child(document, "a"), "b");
    assert_int_equal(json_array_size(list), 2);
    assert_string_equal(xml_text(json_array_get(list, 0), "c"), " 1&\xc3\xa9");
    assert_string_equal(xml_text(json_array_get(list, 1), "c"), "");
    json_decref(document);
    assert_null(xml_parse(SLICE("<a><b>cut</b>")));
    assert_null(xml_parse(SLICE("<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>")));
}

static void bad_regions_and_endpoints_are_refused(void **state) {
    (void)state;
    struct profile profile = {0};
    struct endpoint endpoint;
    rekey_error error;
    assert_false(find(&profile, &DYNAMODB_SERVICE, &endpoint, &error));
    setenv("AWS_REGION", "example.com/", 1);
    assert_false(find(&profile, &DYNAMODB_SERVICE, &endpoint, &error));
    setenv("AWS_REGION", "us-east-1", 1);
    setenv("AWS_USE_FIPS_ENDPOINT", "true", 1);
    assert_false(find(&profile, &DYNAMODB_SERVICE, &endpoint, &error));
    setenv("AWS_ENDPOINT_URL", "https://fips", 1);
    assert_url(&profile, "https://fips/");
    setenv("AWS_ENDPOINT_URL", "ftp://host", 1);
    assert_false(find(&profile, &DYNAMODB_SERVICE, &endpoint, &error));
}

static void container_keys_come_only_from_trusted_places(void **state) {
    (void)state;
    const char *good[] = {"https://example.com/k", "http://127.0.0.9:80/", "http://[::1]/",
                          "http://169.254.170.2/v2", "http://[fd00:ec2::23]/"};
    const char *bad[] = {"http://example.com/", "http://127.0.0.1.example.com/", "file:///keys",
                         "http://169.254.170.2@example.com/", "localhost"};
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        struct url url;
        assert_true(agent_url_allowed(good[i], &url));
        assert_false(agent_url_allowed(bad[i], &url));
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
    assert_true(credentials_refresh_delay(3600, 0, true) == 2700);
    assert_true(credentials_refresh_delay(3600, 3000, true) == 300);
    assert_true(credentials_refresh_delay(3600, 3590, false) == 60);
    assert_true(credentials_refresh_delay(3600, 9000, true) == 300);
    assert_true(isinf(credentials_refresh_delay(0, 0, true)));
}

static void a_burst_of_throttling_cuts_the_window_once(void **state) {
    (void)state;
    struct window window = window_of(64);
    for (int i = 0; i < 64; i++)
        window_cut(&window, 1, 2);
    assert_true(window_has_room(&window, 43) && !window_has_room(&window, 44));
    for (int i = 3; i < 100; i++)
        window_cut(&window, i, i);
    assert_true(window_has_room(&window, 0) && !window_has_room(&window, 1));
    for (int i = 0; i < 5000; i++)
        window_widen(&window);
    assert_true(window_has_room(&window, 63) && !window_has_room(&window, 64));
}

static void idle_time_buys_no_burst(void **state) {
    (void)state;
    struct rate_meter meter = {.rate = 1000};
    int writes = 0;
    for (; meter.paid_at <= 500; writes++)
        meter_charge(&meter, 2, 500);
    assert_in_range(writes, 10, 11);
    assert_true(back_off_seconds(1, 1) < back_off_seconds(2, 1) && back_off_seconds(9999, 1) == 5);
}

static void a_debt_follows_refunds_and_a_new_rate(void **state) {
    (void)state;
    struct rate_meter meter = {.rate = 1, .paid_at = 100};
    meter_charge(&meter, 50, 100);
    meter_note_wait(&meter, 100);
    meter_note_wait(&meter, 101);
    assert_true(meter.held_seconds == 50);
    meter_charge(&meter, -20, 110);
    assert_true(meter.paid_at == 130 && meter.held_seconds == 30);
    meter_set_rate(&meter, 10, 110);
    assert_true(meter.paid_at == 112 && meter.held_seconds == 12);
    meter_set_rate(&meter, 0, 111);
    assert_true(meter.paid_at == 111);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(endpoints_are_found_in_order, clear_environment),
        cmocka_unit_test_setup(bad_regions_and_endpoints_are_refused, clear_environment),
        cmocka_unit_test(container_keys_come_only_from_trusted_places),
        cmocka_unit_test(profile_files_are_read_as_the_aws_tools_read_them),
        cmocka_unit_test(keys_are_refreshed_early_but_not_constantly),
        cmocka_unit_test(a_burst_of_throttling_cuts_the_window_once),
        cmocka_unit_test(idle_time_buys_no_burst),
        cmocka_unit_test(a_debt_follows_refunds_and_a_new_rate),
        cmocka_unit_test_setup(each_partition_has_its_own_hosts, clear_environment),
        cmocka_unit_test_setup(instance_metadata_has_an_address_for_each_mode, clear_environment),
        cmocka_unit_test(only_the_arn_of_a_table_is_a_name),
        cmocka_unit_test(xml_keeps_text_and_repeated_elements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
