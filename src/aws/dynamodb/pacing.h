/* How fast requests may go: the window, the write rate and the back-off. Callers supply the time.
 * Not thread-safe. */
#pragma once

#include "base/common.h"

struct pacing {
    size_t widest;     /* --concurrency */
    double window;     /* requests in flight: cut by throttling, and regained by success */
    double last_cut;   /* when */
    double write_rate; /* units a second; 0 for no cap */
    double next_write; /* when the writes so far are paid for */
};

struct pacing pacing_of(size_t concurrency, double write_rate);

static inline bool pacing_has_room(const struct pacing *pacing, size_t in_flight) {
    return in_flight < (size_t)pacing->window;
}

/* For a write that starts at `now`, which is not before `next_write`. */
void pacing_charge(struct pacing *pacing, double write_units, double now);

void pacing_succeeded(struct pacing *pacing);
void pacing_throttled(struct pacing *pacing, double sent_at, double now);

/* The pause after a request's Nth failure in a row. `chance` is random, from 0 to 1. */
double pacing_back_off(unsigned failures, double chance);
