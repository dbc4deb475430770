/* What a caller makes of a request that was refused. */
#pragma once

#include "base/text.h"

/* `refusal` is a reply's, and so NULL for success. */
static inline bool refused_as(const char *refusal, const char *name) {
    return refusal && same_text(refusal, name);
}

enum retry_reason {
    RETRY_CONFLICT,    /* no progress */
    RETRY_THROTTLED,   /* no progress, and the whole client slows down */
    RETRY_PARTLY_DONE, /* throttled, but with some progress */
};
