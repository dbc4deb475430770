#include "report/page/html.h"

#include <math.h>
#include <stdarg.h>

static void append_text(struct buffer *page, const char *text) {
    struct long_text visible = escaped(text ? text : "");
    for (const char *next = visible.text; *next; next++) {
        if (strchr("<>&\"'", *next))
            buffer_printf(page, "&#%d;", *next);
        else
            buffer_append(page, next, 1);
    }
}

void html(struct buffer *page, const char *markup, ...) {
    va_list values;
    va_start(values, markup);
    for (const char *mark; (mark = strchr(markup, '%')); markup = mark + (mark[1] == 'j' ? 3 : 2)) {
        buffer_append_slice(page, slice_between(markup, mark));
        if (mark[1] == 's')
            append_text(page, va_arg(values, const char *));
        else if (mark[1] == 'j')
            append_text(page, grouped(va_arg(values, uintmax_t)).text);
        else if (mark[1] == 'g')
            buffer_printf(page, "%g", round(va_arg(values, double) * 100) / 100);
        else
            buffer_append(page, mark, 1);
    }
    va_end(values);
    buffer_append_slice(page, slice_of(markup));
}

struct short_text figure(double number) {
    return number >= 100 && number < 1e19 ? grouped((uint64_t)round(number))
                                          : phrase("%.3g", number);
}

struct short_text duration(double seconds) {
    if (seconds > 0 && seconds < 1)
        return phrase("%.0f ms", seconds * 1e3);
    if (seconds < 60)
        return phrase("%g s", round(seconds * 10) / 10);
    bool hours = seconds >= 3600;
    double small = round(hours ? seconds / 60 : seconds), rest = fmod(small, 60);
    return phrase("%s %s%s", figure(floor(small / 60)).text, hours ? "h" : "min",
                  rest > 0 ? phrase(" %.0f %s", rest, hours ? "min" : "s").text : "");
}

struct short_text dated(time_t moment, const char *format) {
    struct short_text result = {""};
    struct tm parts;
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    if (gmtime_r(&moment, &parts))
        strftime(result.text, sizeof result.text, format, &parts);
    return result;
}
