/* How fast requests may go: the window, the rates and the back-off. Callers supply the time.
 * Not thread-safe. */
#pragma once

#include "base/common.h"

/* Each lane has a queue and a rate of its own, so that none waits for another's. */
enum lane {
    LANE_FREE, /* never capped */
    LANE_READ,
    LANE_WRITE,
    LANE_COUNT
};

/* How many requests may be in flight: cut by throttling, and regained by success. */
struct window {
    size_t widest; /* --concurrency */
    double width;
    double last_cut; /* when */
};

struct window window_of(size_t concurrency);

static inline bool window_has_room(const struct window *window, size_t in_flight) {
    return in_flight < (size_t)window->width;
}

void window_widen(struct window *window);
void window_cut(struct window *window, double sent_at, double now);

/* Keeps a lane to its rate. A zeroed meter has no cap. */
struct rate_meter {
    double rate;         /* units a second; 0 for no cap */
    double paid_at;      /* when the requests so far are paid for, and the next may go */
    double held_seconds; /* for which it has kept requests waiting */
    double held_until;   /* the end of the last such wait */
};

/* Negative units are given back. */
void meter_charge(struct rate_meter *meter, double units, double now);

/* What is still owed is paid at the new rate. */
void meter_set_rate(struct rate_meter *meter, double rate, double now);

/* For a request that is ready before `paid_at`. */
void meter_note_wait(struct rate_meter *meter, double now);

/* The pause after a request's Nth failure in a row. `chance` is random, from 0 to 1. */
double back_off_seconds(unsigned failures, double chance);
