/* Many runs, gathered by night. Dry runs belong to none. */
#pragma once

#include "base/vector.h"
#include "report/page/digest.h"

enum measure {
    MEASURE_ROWS,
    MEASURE_CREATED,
    MEASURE_REJECTED,
    MEASURE_SECONDS,
    MEASURE_COUNT
};

struct night {
    enum tone tone; /* of its worst run */
    double measures[MEASURE_COUNT];
};

struct nights {
    VECTOR(struct night) each;
    time_t first;     /* in days since the epoch */
    uint64_t missing; /* 0 unless the runs are nightly as a rule */
    time_t last_missing;
    /* Where there are translations only they count: a check or a load reads the same rows again. */
    bool of_translations;
    double totals[MEASURE_COUNT];
};

/* `runs` are in order of time. Free the result's vector. */
struct nights nights_gather(const struct digest *runs, size_t count);

/* Whether the run's figures are part of the nights' and the totals. */
bool nights_include(const struct nights *nights, const struct digest *run);

void nights_plot(struct buffer *page, const struct nights *nights);
