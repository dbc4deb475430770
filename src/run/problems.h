/* Any number of problems, of which the first few are said and all are kept. One thread at a time.
 */
#pragma once

#include "base/runtime.h"
#include "io/spool.h"

struct problems {
    const struct runtime *runtime;
    uint64_t count, said_max;
    struct buffer line; /* compose the next one here, escaped */
    struct spool log;
};

#define PROBLEMS_INIT(given, most) \
    ((struct problems){.runtime = (given), .said_max = (most), .log = SPOOL_IN((given)->work_dir)})

/* Counts the line, says it if it is among the first, and clears it. */
void problems_say(struct problems *problems);

/* The same, and adds it to the log. */
MUST_USE bool problems_add(struct problems *problems, rekey_error *error);

void problems_free(struct problems *problems);
