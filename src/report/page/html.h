/* The one way in which anything gets onto the page. */
#pragma once

#include "base/buffer.h"
#include "base/text.h"

#include <time.h>

/* Appends the markup, with these three replaced and no others:
 *   %s  text, escaped for an element or an attribute in double quotes; NULL is empty
 *   %ju a count, as in 1,234
 *   %g  a coordinate */
PRINTF_LIKE(2) void html(struct buffer *page, const char *markup, ...);

/* "1,234", "0.5" */
struct short_text figure(double number);

/* "40 ms", "1.9 s", "2 min 5 s", "3 h 20 min" */
struct short_text duration(double seconds);

/* In UTC, by a format of strftime(). */
struct short_text dated(time_t moment, const char *format);

#define DAY_FORMAT "%-d %b %Y"
#define MINUTE_FORMAT "%-d %b %Y, %H:%M UTC"
