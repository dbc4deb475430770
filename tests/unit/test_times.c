#include "unit.h"

#include "base/text.h"
#include "commands/orders/times.h"

#include <time.h>

#define NOON 1488628800 /* 2017-03-04 12:00:00 UTC */
#define HOUR 3600

static struct time_rules rules_for(const char **formats, size_t count, const char *zone) {
    struct time_rules rules;
    assert_ok(time_rules_make(&rules, (struct words){formats, count}, zone, &error));
    return rules;
}

static void expect(struct time_rules rules, const char *text, enum time_verdict verdict,
                   int64_t expected) {
    int64_t moment = 0;
    enum time_verdict found = time_from_text(&rules, slice_of(text), &moment);
    if (found != verdict || (verdict <= TIME_REPEATED && moment != expected))
        fail_msg("%s: verdict %d, moment %lld", text, found, (long long)moment);
}

static void iso_8601_is_read_strictly(void **state) {
    (void)state;
    struct time_rules rules = rules_for(NULL, 0, NULL);
    const char *const noon[] = {"2017-03-04T12:00:00Z",   "2017-03-04 12:00:00.999 UTC",
                                "2017-03-04T17:30+05:30", "20170304T070000-0500",
                                "2017-03-04 14:00:00+02", "2017-03-04 13:00:00 +0100 CET"};
    for (size_t i = 0; i < COUNT_OF(noon); i++)
        expect(rules, noon[i], TIME_GOOD, NOON);
    const char *const unreadable[] = {"03/04/2017",
                                      "1488628800",
                                      "2017-03-04 12:00:00 EST",
                                      "2017-03-04 01:00:00 PM",
                                      "2017-03-04T12:00+25:00",
                                      "2017-03"};
    for (size_t i = 0; i < COUNT_OF(unreadable); i++)
        expect(rules, unreadable[i], TIME_UNREADABLE, 0);
    expect(rules, "2017-02-29T00:00Z", TIME_IMPOSSIBLE, 0);
    expect(rules, "0000-00-00 00:00:00", TIME_IMPOSSIBLE, 0);
    expect(rules, "2017-03-04 12:00", TIME_NO_ZONE, 0);
    expect(rules_for(NULL, 0, "-12:00"), "2017-03-04", TIME_GOOD, NOON);
}

static void formats_must_not_disagree(void **state) {
    (void)state;
    const char *formats[] = {"%d/%m/%Y %H:%M:%S", "%m/%d/%Y %H:%M:%S", "%d/%m/%y %I %p %z", "%s"};
    struct time_rules rules = rules_for(formats, COUNT_OF(formats), "Europe/Berlin");
    expect(rules, "04/03/2017 13:00:00", TIME_TWO_READINGS, 0);
    expect(rules, "03/03/2017 13:00:00.25", TIME_GOOD, NOON - 24 * HOUR);
    expect(rules, "4/3/17 2 PM +0200", TIME_GOOD, NOON);
    expect(rules, "1488628800", TIME_GOOD, NOON);
    expect(rules, "4/3/17 13:00:00", TIME_IMPOSSIBLE, 0);
    expect(rules, "2017-03-04T12:00:00Z", TIME_UNREADABLE, 0);
}

static void changes_of_the_clocks_are_noticed(void **state) {
    (void)state;
    struct time_rules berlin = rules_for(NULL, 0, "Europe/Berlin");
    expect(berlin, "2017-03-26 02:30", TIME_SKIPPED, 0);
    expect(berlin, "2017-10-29 02:30", TIME_REPEATED, 1509237000);
    expect(rules_for(NULL, 0, "America/Sao_Paulo"), "2017-10-15", TIME_GOOD, 1508036400);
}

static void fractions_and_milliseconds_are_passed_over(void **state) {
    (void)state;
    const char *formats[] = {"%d-%b-%y %I.%M.%S %p", "%Y%m%d%H%M%S", "%D %r", "%T.000 %F",
                             "epoch-ms"};
    struct time_rules rules = rules_for(formats, COUNT_OF(formats), "UTC");
    const char *const noon[] = {"04-MAR-17 12.00.00.999999999 PM", "20170304120000,5",
                                "03/04/17 12:00:00.5 PM", "12:00:00.000 2017-03-04",
                                "1488628800999"};
    for (size_t i = 0; i < COUNT_OF(noon); i++)
        expect(rules, noon[i], TIME_GOOD, NOON);
    expect(rules, "-1", TIME_GOOD, -1);
    expect(rules, "1488628800", TIME_UNREADABLE, 0);
    expect(rules, "1488628800999000", TIME_IMPOSSIBLE, 0);
}

static void an_abbreviation_settles_a_repeated_hour(void **state) {
    (void)state;
    const int64_t first = 1509870600; /* 2017-11-05 08:30:00 UTC */
    const char *formats[] = {"%F %T %Z", "(%Z) %T %F", "%D %R PST"};
    struct time_rules rules = rules_for(formats, COUNT_OF(formats), "America/Los_Angeles");
    expect(rules, "2017-11-05 01:30:00 PDT", TIME_GOOD, first);
    expect(rules, "2017-11-05 01:30:00 PST", TIME_GOOD, first + HOUR);
    expect(rules, "(pst) 01:30:00.25 2017-11-05", TIME_GOOD, first + HOUR);
    expect(rules, "11/05/17 01:30 PST", TIME_GOOD, first + HOUR);
    expect(rules, "2017-11-05 08:30:00 GMT", TIME_GOOD, first);
    expect(rules, "2017-11-05 01:30:00 EST", TIME_OTHER_ZONE, 0);
    expect(rules, "2017-07-01 01:30:00 PST", TIME_OTHER_ZONE, 0);
    expect(rules, "2017-07-01 01:30:00", TIME_UNREADABLE, 0);
}

static void what_would_be_misread_is_refused(void **state) {
    (void)state;
    struct time_rules rules;
    rekey_error error;
    const char *formats[] = {"%H:%M", "%F %I:%M", "%F %H:%M %p", "%F %T %Z", "%F %T.%f",
                             "%",     "%F %H:%m", "%d/%M/%Y %R", "%F %y",    "%s %T"};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        assert_false(time_rules_make(&rules, (struct words){&formats[i], 1}, NULL, &error));
    const char *const zones[] = {"Berlin", "Europe", "UTC+2", "zone.tab", "right/UTC"};
    for (size_t i = 0; i < COUNT_OF(zones); i++)
        assert_false(time_rules_make(&rules, (struct words){0}, zones[i], &error));
}

static struct short_text on_the_clock(int64_t moment) {
    struct tm local;
    struct short_text clock;
    strftime(clock.text, sizeof clock.text, "%F %T", localtime_r(&(time_t){moment}, &local));
    return clock;
}

static void a_local_time_leads_back_to_its_moment(void **state) {
    (void)state;
    const char *const zones[] = {"Europe/Berlin", "America/St_Johns", "Australia/Lord_Howe",
                                 "Pacific/Apia"};
    uint64_t seed = 1;
    size_t second_occurrences = 0;
    for (size_t zone = 0; zone < COUNT_OF(zones); zone++) {
        struct time_rules rules = rules_for(NULL, 0, zones[zone]);
        for (int i = 0; i < 30000; i++) {
            int64_t moment = (int64_t)random_below(&seed, 2000000000), found;
            struct short_text clock = on_the_clock(moment);
            enum time_verdict verdict = time_from_text(&rules, slice_of(clock.text), &found);
            assert_true(verdict == TIME_GOOD ? found == moment
                                             : verdict == TIME_REPEATED && found <= moment);
            assert_string_equal(on_the_clock(found).text, clock.text);
            second_occurrences += found < moment;
        }
    }
    assert_true(second_occurrences > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(iso_8601_is_read_strictly),
        cmocka_unit_test(formats_must_not_disagree),
        cmocka_unit_test(changes_of_the_clocks_are_noticed),
        cmocka_unit_test(fractions_and_milliseconds_are_passed_over),
        cmocka_unit_test(an_abbreviation_settles_a_repeated_hour),
        cmocka_unit_test(what_would_be_misread_is_refused),
        cmocka_unit_test(a_local_time_leads_back_to_its_moment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
