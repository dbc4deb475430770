/* What every layer may need from the run that it works for: when to stop, whom to tell, where to
 * spill, and how hard to press a service. The library leaves all but the limits zeroed. */
#pragma once

#include "base/progress.h"
#include "base/stop.h"

struct limits {
    double retry_seconds;         /* how long to try without progress */
    unsigned concurrency;         /* requests in flight */
    double write_rate, read_rate; /* DynamoDB units a second; 0 to go by the table's capacity */
};

struct runtime {
    const struct stop *stop;
    struct progress *progress;
    void (*say)(void *listener, const char *line); /* thread-safe */
    void *listener;
    bool quiet;
    const char *work_dir;
    struct limits limits;
    struct s3_client *s3; /* shared by all files; NULL where none can be in S3 */
};

static inline struct limits limits_with_defaults(struct limits limits) {
    limits.retry_seconds = limits.retry_seconds > 0 ? limits.retry_seconds : 300;
    limits.concurrency = limits.concurrency ? limits.concurrency : 64;
    return limits;
}

/* Says one line of something that went wrong. */
PRINTF_LIKE(2) void runtime_say(const struct runtime *runtime, const char *format, ...);

/* The same for what leaves the exit code at 0, and so is not for --quiet. */
#define runtime_remark(runtime, ...) \
    ((runtime)->quiet ? (void)0 : runtime_say(runtime, __VA_ARGS__))
