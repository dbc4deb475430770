/* How a file marks as text the bytes that would otherwise end a cell. Zeros mean RFC 4180. */
#pragma once

#include <stdbool.h>

struct quoting {
    bool no_quotes; /* a quote is text */
    bool backslash; /* a backslash makes the next byte text, within quotes or not */
};
