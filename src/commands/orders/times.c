#include "commands/orders/times.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NO_OFFSET LONG_MIN
#define DAY 86400L
#define FIRST_MOMENT INT64_C(-30610224000) /* 1000-01-01 00:00:00 */
#define LAST_MOMENT INT64_C(253402300799)  /* 9999-12-31 23:59:59 */

enum {
    TEXT_MAX = 128
};

/* ---- ISO 8601. Each take_ function moves past what it matches. ---- */

static bool take_one_of(const char **text, const char *characters) {
    bool matches = **text && strchr(characters, **text);
    *text += matches;
    return matches;
}

static bool take_number(const char **text, int digits, int *number) {
    int value = 0;
    for (int i = 0; i < digits; i++) {
        if (!is_digit((*text)[i]))
            return false;
        value = value * 10 + (*text)[i] - '0';
    }
    *text += digits;
    *number = value;
    return true;
}

/* Two digits, after the separator that the extended form has and the basic form lacks. */
static bool take_part(const char **text, const char *separator, int *number) {
    const char *rest = *text;
    take_one_of(&rest, separator);
    if (!take_number(&rest, 2, number))
        return false;
    *text = rest;
    return true;
}

static void take_fraction(const char **text) {
    if ((**text == '.' || **text == ',') && is_digit((*text)[1]))
        *text += 1 + strspn(*text + 1, "0123456789");
}

static bool take_date(const char **text, struct tm *fields) {
    bool ok = take_number(text, 4, &fields->tm_year) && take_part(text, "-", &fields->tm_mon) &&
              take_part(text, "-", &fields->tm_mday);
    fields->tm_year -= 1900;
    fields->tm_mon -= 1;
    return ok;
}

static bool take_time_of_day(const char **text, struct tm *fields) {
    if (!take_one_of(text, "Tt ") || !take_number(text, 2, &fields->tm_hour) ||
        !take_part(text, ":", &fields->tm_min))
        return false;
    if (take_part(text, ":", &fields->tm_sec))
        take_fraction(text);
    return true;
}

/* All of `text`: Z, UTC, +02, +0200, +02:00, or as in the keys, "+0200 CEST". */
static bool parse_offset(const char *text, long *offset) {
    *offset = 0;
    if (strcasecmp(text, "Z") == 0 || strcmp(text, "UTC") == 0 || strcmp(text, "GMT") == 0)
        return true;
    int sign = *text == '-' ? -1 : 1, hours, minutes = 0;
    if (!take_one_of(&text, "+-") || !take_number(&text, 2, &hours))
        return false;
    take_part(&text, ":", &minutes);
    *offset = sign * (hours * 3600L + minutes * 60L);
    bool abbreviated = *text == ' ' && strcmp(text, " AM") != 0 && strcmp(text, " PM") != 0;
    if (abbreviated)
        text += 1 + strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ+-0123456789");
    return !*text && hours < 24 && minutes < 60;
}

static bool parse_iso(const char *text, struct tm *fields) {
    if (!take_date(&text, fields) || (*text && !take_time_of_day(&text, fields)))
        return false;
    take_one_of(&text, " ");
    return !*text || parse_offset(text, &fields->tm_gmtoff);
}

/* ---- The user's formats ---- */

static bool matches_format(const char *text, const char *format, struct tm *fields) {
    *fields = (struct tm){.tm_gmtoff = NO_OFFSET};
    const char *rest = strptime(text, format, fields);
    return rest && !*rest;
}

/* strptime() has no conversion for the fraction in 12:34:56.789. */
static void remove_fraction(char *text) {
    char *colon = strchr(text, ':');
    int ignored;
    const char *rest = colon;
    if (!colon || !take_part(&rest, ":", &ignored) || !take_part(&rest, ":", &ignored))
        return;
    char *fraction = colon + (rest - colon);
    take_fraction(&rest);
    memmove(fraction, rest, strlen(rest) + 1);
}

static bool parse_by_format(const char *text, const char *format, struct tm *fields) {
    if (matches_format(text, format, fields))
        return true;
    char whole_seconds[TEXT_MAX];
    snprintf(whole_seconds, sizeof whole_seconds, "%s", text);
    remove_fraction(whole_seconds);
    return matches_format(whole_seconds, format, fields);
}

static bool has_conversion(const char *format, const char *letters) {
    while ((format = strchr(format, '%'))) {
        format += 1 + strspn(format + 1, "_-0^#EO123456789");
        if (!*format)
            break;
        if (strchr(letters, *format++))
            return true;
    }
    return false;
}

/* What strptime() would misread without a word, or could never read. NULL if there is nothing. */
static const char *flaw_in_format(const char *format) {
    if (!has_conversion(format, "YyFDcxs") || !has_conversion(format, "mbBhjFDcxs") ||
        !has_conversion(format, "dejFDcxs"))
        return "needs a year, a month and a day, as in '%d/%m/%Y %H:%M'";
    if (has_conversion(format, "Il") && !has_conversion(format, "p"))
        return "has a 12-hour clock with no %p for AM and PM; add that, or use %H";
    if (has_conversion(format, "p") && !has_conversion(format, "Il"))
        return "has %p, which only a 12-hour clock heeds; use %I for the hour";
    if (has_conversion(format, "Z") && !has_conversion(format, "z"))
        return "has %Z, but an abbreviation does not settle a zone; spell it out in the format, "
               "and "
               "add --timezone";
    if (has_conversion(format, "fN"))
        return "needs no conversion for fractions of a second, which %S passes over";
    return NULL;
}

/* ---- Zones ---- */

/* The C library takes a name that it does not know for UTC. */
static bool zone_exists(const char *zone) {
    const char *folder = getenv("TZDIR");
    struct path path;
    rekey_error too_long;
    /* The zones under right/ count leap seconds, and would shift every time. */
    if (!isalpha((unsigned char)*zone) || strstr(zone, "right/") ||
        !path_format(&path, &too_long, "%s/%s", folder && *folder ? folder : "/usr/share/zoneinfo",
                     zone))
        return false;
    FILE *file = fopen(path.text, "re");
    char magic[4];
    bool exists = file && fread(magic, sizeof magic, 1, file) && memcmp(magic, "TZif", 4) == 0;
    if (file)
        (void)fclose(file);
    return exists;
}

bool time_rules_make(struct time_rules *rules, struct words formats, const char *zone,
                     rekey_error *error) {
    *rules = (struct time_rules){.formats = formats};
    for (size_t i = 0; i < formats.count; i++) {
        const char *flaw = flaw_in_format(formats.items[i]);
        if (flaw)
            return FAIL_AS(error, REKEY_USAGE, "--time-format '%s' %s", formats.items[i], flaw);
    }
    bool named = zone && !parse_offset(zone, &rules->offset);
    rules->zone = named ? ZONE_OF_PROCESS : zone ? ZONE_FIXED : ZONE_NONE;
    if (named && !zone_exists(zone))
        return FAIL_AS(
            error, REKEY_USAGE,
            "there is no time zone '%s'; give --timezone a name from the tzdata package, "
            "such as Europe/Berlin, or UTC, or an offset such as +02:00",
            zone);
    if (setenv("TZ", named ? zone : "UTC0", 1) != 0)
        return FAIL_MEMORY(error);
    tzset();
    return true;
}

static long offset_at(int64_t moment) {
    struct tm local;
    return localtime_r(&(time_t){moment}, &local) ? local.tm_gmtoff : 0;
}

/* `wall` is the time on the clock, counted as if it were UTC. Around a change of the clocks
 * mktime() would guess, so both offsets are tried. */
static enum time_verdict in_zone_of_process(int64_t wall, int64_t *moment) {
    long before = offset_at(wall - DAY), after = offset_at(wall + DAY);
    *moment = wall - before;
    if (before == after)
        return TIME_GOOD;
    bool fits_before = offset_at(wall - before) == before;
    bool fits_after = offset_at(wall - after) == after;
    if (fits_before)
        return fits_after ? TIME_REPEATED : TIME_GOOD;
    if (fits_after)
        *moment = wall - after;
    /* A date alone means the start of that day, also where the clocks skip midnight. */
    return fits_after || wall % DAY == 0 ? TIME_GOOD : TIME_SKIPPED;
}

/* ---- From fields to a moment ---- */

static enum time_verdict moment_of(const struct time_rules *rules, struct tm fields,
                                   int64_t *moment) {
    fields.tm_sec -= fields.tm_sec == 60; /* a leap second */
    struct tm normal = fields;
    int64_t wall = timegm(&normal);
    if (normal.tm_mon != fields.tm_mon || normal.tm_mday != fields.tm_mday ||
        normal.tm_hour != fields.tm_hour || normal.tm_min != fields.tm_min ||
        wall < FIRST_MOMENT + DAY || wall > LAST_MOMENT - DAY)
        return TIME_IMPOSSIBLE;
    bool zoned = fields.tm_gmtoff != NO_OFFSET;
    if (!zoned && rules->zone == ZONE_OF_PROCESS)
        return in_zone_of_process(wall, moment);
    *moment = wall - (zoned ? fields.tm_gmtoff : rules->offset);
    return zoned || rules->zone == ZONE_FIXED ? TIME_GOOD : TIME_NO_ZONE;
}

/* Every format is tried, so that %d/%m beside %m/%d cannot pass for an answer. */
static enum time_verdict time_by_formats(const struct time_rules *rules, const char *text,
                                         int64_t *moment) {
    enum time_verdict best = TIME_UNREADABLE;
    for (size_t i = 0; i < rules->formats.count; i++) {
        struct tm fields;
        int64_t reading = 0;
        if (!parse_by_format(text, rules->formats.items[i], &fields))
            continue;
        enum time_verdict verdict = moment_of(rules, fields, &reading);
        if (best <= TIME_REPEATED && verdict <= TIME_REPEATED && reading != *moment)
            return TIME_TWO_READINGS;
        if (best > TIME_REPEATED) {
            best = verdict;
            *moment = reading;
        }
    }
    return best;
}

enum time_verdict time_from_text(const struct time_rules *rules, struct slice text,
                                 int64_t *moment) {
    char string[TEXT_MAX];
    if (text.size >= sizeof string || memchr(text.data, '\0', text.size))
        return TIME_UNREADABLE;
    *(char *)mempcpy(string, text.data, text.size) = '\0';
    if (rules->formats.count)
        return time_by_formats(rules, string, moment);
    struct tm fields = {.tm_gmtoff = NO_OFFSET};
    return parse_iso(string, &fields) ? moment_of(rules, fields, moment) : TIME_UNREADABLE;
}

const char *time_explain(const struct time_rules *rules, enum time_verdict verdict) {
    switch (verdict) {
    case TIME_IMPOSSIBLE:
        return "is not on the calendar (mend it, or check --time-format; a year of two digits is "
               "%y)";
    case TIME_TWO_READINGS:
        return "means different times under different --time-format options (give only one)";
    case TIME_NO_ZONE:
        return "names no zone (add --timezone, as in --timezone UTC or --timezone Europe/Berlin)";
    case TIME_SKIPPED:
        return "never happened in that zone, whose clocks went forward (check --timezone)";
    default:
        return rules->formats.count
                   ? "fits no --time-format (add one that does)"
                   : "is not ISO 8601 (give its spelling, as in --time-format '%d/%m/%Y %H:%M')";
    }
}
