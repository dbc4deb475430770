#include "commands/orders/times.h"

#include "base/files.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NO_OFFSET LONG_MIN
#define EPOCH_MS "epoch-ms"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define DAY 86400L
#define FIRST_MOMENT INT64_C(-30610224000) /* 1000-01-01 00:00:00 */
#define LAST_MOMENT INT64_C(253402300799)  /* 9999-12-31 23:59:59 */

enum {
    TEXT_MAX = 128,
    FORMAT_MAX = 128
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

/* A time as it is written. */
struct reading {
    struct tm fields;
    char abbreviation[16]; /* what %Z matched */
    const char *text;
};

/* Moves past the format's next conversion, and gives its letter; 0 if there is none. */
static char take_conversion(const char **format, const char **start) {
    if (!(*start = strchr(*format, '%')))
        return '\0';
    *format = *start + 1 + strspn(*start + 1, "_-0^#EO123456789");
    char letter = **format;
    *format += letter != '\0';
    return letter;
}

/* The plain conversions that make up this one; NULL if it is plain itself. */
static const char *parts_of(char letter) {
    static const char *const PARTS[UCHAR_MAX + 1] = {
        ['T'] = "%H:%M:%S", ['X'] = "%H:%M:%S", ['R'] = "%H:%M",    ['r'] = "%I:%M:%S %p",
        ['F'] = "%Y-%m-%d", ['D'] = "%m/%d/%y", ['x'] = "%m/%d/%y", ['c'] = "%a %b %e %H:%M:%S %Y"};
    return PARTS[(unsigned char)letter];
}

struct plain_format {
    char text[FORMAT_MAX * sizeof "%a %b %e %H:%M:%S %Y"];
};

static void make_plain(const char *format, struct plain_format *plain) {
    char *end = plain->text;
    const char *done = format, *start;
    for (char letter; (letter = take_conversion(&format, &start));) {
        if (!parts_of(letter))
            continue;
        end = stpcpy(mempcpy(end, done, (size_t)(start - done)), parts_of(letter));
        done = format;
    }
    memcpy(end, done, strlen(done) + 1);
}

static void cut_out(char *text, const char *start, const char *end) {
    memmove(text + (start - text), end, strlen(end) + 1);
}

/* Where in the text the format has got to at `end`; NULL if they do not match so far. */
static const char *match_up_to(const char *text, char *format, const char *end) {
    char next = *end;
    format[end - format] = '\0';
    const char *rest = strptime(text, format, &(struct tm){0});
    format[end - format] = next;
    return rest;
}

/* strptime() can read neither a fraction nor an abbreviation, so these are cut out first. */
static bool matches_format(const char *format, bool has_fraction, struct reading *reading) {
    char text[TEXT_MAX];
    struct plain_format plain;
    memcpy(text, reading->text, strlen(reading->text) + 1);
    make_plain(format, &plain);
    const char *rest = plain.text, *start, *from, *to;
    for (char letter; (letter = take_conversion(&rest, &start));) {
        if (letter != 'Z' && !(has_fraction && strchr("Ss", letter)))
            continue;
        if (!(from = to = match_up_to(text, plain.text, letter == 'Z' ? start : rest)))
            return false;
        if (letter == 'Z') {
            from += strspn(from, " ");
            to =
                from + (strchr("+-", *from) ? strspn(from, "+-0123456789") : strspn(from, LETTERS));
            if (to == from || (size_t)(to - from) >= sizeof reading->abbreviation)
                return false;
            *(char *)mempcpy(reading->abbreviation, from, (size_t)(to - from)) = '\0';
            cut_out(plain.text, start, rest);
            rest = start;
        } else {
            take_fraction(&to);
        }
        cut_out(text, from, to);
    }
    reading->fields = (struct tm){.tm_gmtoff = NO_OFFSET};
    rest = strptime(text, plain.text, &reading->fields);
    return rest && !*rest;
}

/* Nine or ten digits are seconds, and not a day early in 1970. */
static bool parse_milliseconds(const char *text, struct tm *fields) {
    const char *digits = text + (*text == '-');
    size_t count = strspn(digits, "0123456789");
    const char *rest = digits + count;
    if (*rest == '.')
        take_fraction(&rest);
    if (*rest || !count || count == 9 || count == 10 || count > 18)
        return false;
    long long milliseconds = strtoll(text, NULL, 10);
    return gmtime_r(&(time_t){milliseconds / 1000 - (milliseconds % 1000 < 0)}, fields);
}

static bool parse_by_format(const char *format, struct reading *reading) {
    if (strcmp(format, EPOCH_MS) == 0)
        return parse_milliseconds(reading->text, &reading->fields);
    return matches_format(format, false, reading) || matches_format(format, true, reading);
}

static size_t count_conversions(const char *format, const char *letters) {
    size_t count = 0;
    const char *start;
    for (char letter; (letter = take_conversion(&format, &start));)
        count += strchr(letters, letter) != NULL;
    return count;
}

/* What strptime() would misread without a word, or could never read. NULL if there is nothing. */
static const char *flaw_in_format(const struct time_rules *rules, const char *given) {
    static const char *const FIELDS[] = {"Yys", "mbBhjs", "dejs", "HIkls", "Ms",
                                         "Ss",  "p",      "z",    "Z"};
    if (strcmp(given, EPOCH_MS) == 0)
        return NULL;
    if (strlen(given) >= FORMAT_MAX)
        return "is too long";
    struct plain_format plain;
    make_plain(given, &plain);
    const char *format = plain.text;
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++)
        if (count_conversions(format, FIELDS[i]) > 1)
            return "gives one field twice; the month is %m and the minute %M, the second %S";
    for (size_t i = 0; i < 3; i++)
        if (!count_conversions(format, FIELDS[i]))
            return "needs a year, a month and a day, as in '%d/%m/%Y %H:%M'";
    if (count_conversions(format, "Il") && !count_conversions(format, "p"))
        return "has a 12-hour clock with no %p for AM and PM; add that, or use %H";
    if (count_conversions(format, "p") && !count_conversions(format, "Il"))
        return "has %p, which only a 12-hour clock heeds; use %I for the hour";
    if (count_conversions(format, "Z") && !count_conversions(format, "z") &&
        (rules->zone == ZONE_NONE || (rules->zone == ZONE_FIXED && rules->offset)))
        return "has %Z, but an abbreviation alone does not settle a zone; name it, as in "
               "--timezone America/Los_Angeles";
    if (count_conversions(format, "fN"))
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
    bool named = zone && !parse_offset(zone, &rules->offset);
    rules->zone = named ? ZONE_OF_PROCESS : zone ? ZONE_FIXED : ZONE_NONE;
    if (named)
        rules->offset = 0;
    if (named && !zone_exists(zone))
        return FAIL_AS(
            error, REKEY_USAGE,
            "there is no time zone '%s'; give --timezone a name from the tzdata package, "
            "such as Europe/Berlin, or UTC, or an offset such as +02:00",
            zone);
    for (size_t i = 0; i < formats.count; i++) {
        const char *flaw = flaw_in_format(rules, formats.items[i]);
        if (flaw)
            return FAIL_AS(error, REKEY_USAGE, "--time-format '%s' %s", formats.items[i], flaw);
    }
    if (setenv("TZ", named ? zone : "UTC0", 1) != 0)
        return FAIL_MEMORY(error);
    tzset();
    return true;
}

static struct tm local_at(int64_t moment) {
    struct tm local = {.tm_zone = ""};
    localtime_r(&(time_t){moment}, &local);
    return local;
}

static bool has_word(const char *text, const char *word) {
    for (const char *at = text; *word && (at = strcasestr(at, word)); at++)
        if ((at == text || !isalpha((unsigned char)at[-1])) &&
            !isalpha((unsigned char)at[strlen(word)]))
            return true;
    return false;
}

/* `wall` is the time on the clock, counted as if it were UTC. Around a change of the clocks
 * mktime() would guess, so both offsets are tried. */
static enum time_verdict in_zone_of_process(int64_t wall, const char *text, int64_t *moment) {
    struct tm before = local_at(wall - DAY), after = local_at(wall + DAY);
    *moment = wall - before.tm_gmtoff;
    if (before.tm_gmtoff == after.tm_gmtoff)
        return TIME_GOOD;
    bool fits_before = local_at(*moment).tm_gmtoff == before.tm_gmtoff;
    bool fits_after = local_at(wall - after.tm_gmtoff).tm_gmtoff == after.tm_gmtoff;
    if (fits_before && fits_after) {
        /* An abbreviation settles it, also one that the format spells out. */
        fits_before = has_word(text, before.tm_zone);
        if (fits_before == has_word(text, after.tm_zone))
            return TIME_REPEATED;
    }
    if (fits_before)
        return TIME_GOOD;
    if (fits_after)
        *moment = wall - after.tm_gmtoff;
    /* A date alone means the start of that day, also where the clocks skip midnight. */
    return fits_after || wall % DAY == 0 ? TIME_GOOD : TIME_SKIPPED;
}

/* ---- From fields to a moment ---- */

static enum time_verdict moment_of(const struct time_rules *rules, const struct reading *reading,
                                   int64_t *moment) {
    struct tm fields = reading->fields;
    const char *abbreviation = reading->abbreviation;
    fields.tm_sec -= fields.tm_sec == 60; /* a leap second */
    struct tm normal = fields;
    int64_t wall = timegm(&normal);
    if (normal.tm_mon != fields.tm_mon || normal.tm_mday != fields.tm_mday ||
        normal.tm_hour != fields.tm_hour || normal.tm_min != fields.tm_min ||
        wall < FIRST_MOMENT + DAY || wall > LAST_MOMENT - DAY)
        return TIME_IMPOSSIBLE;
    long offset = fields.tm_gmtoff;
    if (offset != NO_OFFSET || parse_offset(abbreviation, &offset)) {
        *moment = wall - offset;
        return TIME_GOOD;
    }
    *moment = wall - rules->offset;
    enum time_verdict verdict = rules->zone == ZONE_OF_PROCESS
                                    ? in_zone_of_process(wall, reading->text, moment)
                                : rules->zone == ZONE_FIXED ? TIME_GOOD
                                                            : TIME_NO_ZONE;
    bool foreign = *abbreviation && strcasecmp(abbreviation, local_at(*moment).tm_zone) != 0;
    return foreign && verdict <= TIME_REPEATED ? TIME_OTHER_ZONE : verdict;
}

/* Every format is tried, so that %d/%m beside %m/%d cannot pass for an answer. */
static enum time_verdict time_by_formats(const struct time_rules *rules, const char *text,
                                         int64_t *moment) {
    enum time_verdict best = TIME_UNREADABLE;
    for (size_t i = 0; i < rules->formats.count; i++) {
        struct reading reading = {.text = text};
        int64_t found = 0;
        if (!parse_by_format(rules->formats.items[i], &reading))
            continue;
        enum time_verdict verdict = moment_of(rules, &reading, &found);
        if (best <= TIME_REPEATED && verdict <= TIME_REPEATED && found != *moment)
            return TIME_TWO_READINGS;
        if (best > TIME_REPEATED) {
            best = verdict;
            *moment = found;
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
    struct reading reading = {.fields.tm_gmtoff = NO_OFFSET, .text = string};
    return parse_iso(string, &reading.fields) ? moment_of(rules, &reading, moment)
                                              : TIME_UNREADABLE;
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
    case TIME_OTHER_ZONE:
        return "has an abbreviation that --timezone did not use at that time (check --timezone)";
    case TIME_SKIPPED:
        return "never happened in that zone, whose clocks went forward (check --timezone)";
    default:
        return rules->formats.count
                   ? "fits no --time-format (add one that does)"
                   : "is not ISO 8601 (give its spelling, as in --time-format '%d/%m/%Y %H:%M')";
    }
}
