/* From a cell to a moment, in whole seconds since 1970. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

/* How the times of a file are read. */
struct time_rules {
    struct words
        formats; /* for strptime(), or epoch-ms; with none, ISO 8601 and the spelling of the keys */
    enum {
        ZONE_NONE,
        ZONE_FIXED,
        ZONE_OF_PROCESS
    } zone;
    long offset; /* of ZONE_FIXED, in seconds east of Greenwich */
};

/* `zone` may be NULL. The C library knows only one zone at a time, so a named one becomes the
 * process's own: call this before another thread can read the environment. */
MUST_USE bool time_rules_make(struct time_rules *rules, struct words formats, const char *zone,
                              rekey_error *error);

enum time_verdict {
    TIME_GOOD,
    TIME_REPEATED, /* the clocks were put back over it; the moment is its first occurrence */
    /* The rest are reasons to reject. */
    TIME_UNREADABLE,
    TIME_IMPOSSIBLE,
    TIME_TWO_READINGS,
    TIME_NO_ZONE,
    TIME_OTHER_ZONE,
    TIME_SKIPPED /* the clocks were put forward over it */
};

/* Thread-safe. The years 1000 to 9999 are possible, since keys sort as text. */
enum time_verdict time_from_text(const struct time_rules *rules, struct slice text,
                                 int64_t *moment);

/* Why a time was rejected and what to try, to follow the quoted cell. */
const char *time_explain(const struct time_rules *rules, enum time_verdict verdict);
