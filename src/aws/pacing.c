#include "aws/pacing.h"

#include <math.h>

struct window window_of(size_t concurrency) {
    return (struct window){.widest = concurrency, .width = (double)concurrency};
}

/* One more for each window's worth of replies, as in TCP. */
void window_widen(struct window *window) {
    window->width = fmin(window->width + 1 / window->width, (double)window->widest);
}

void window_cut(struct window *window, double sent_at, double now) {
    /* What was sent before the last cut says nothing about the window since. */
    if (sent_at < window->last_cut)
        return;
    window->width = fmax(window->width * 0.7, 1);
    window->last_cut = now;
}

void meter_charge(struct rate_meter *meter, double units, double now) {
    /* Enough unused time is carried over to make up for waking late, and no more. */
    const double carried_seconds = 0.02;
    if (meter->rate > 0)
        meter->paid_at = fmax(meter->paid_at, now - carried_seconds) + units / meter->rate;
    /* A wait is counted when it begins, and a refund may cut it short. */
    double spared = fmax(0, meter->held_until - fmax(meter->paid_at, now));
    meter->held_seconds -= spared;
    meter->held_until -= spared;
}

void meter_set_rate(struct rate_meter *meter, double rate, double now) {
    double owed = fmax(0, meter->paid_at - now) * meter->rate;
    meter->rate = rate;
    meter->paid_at = now;
    meter_charge(meter, owed, now);
}

void meter_note_wait(struct rate_meter *meter, double now) {
    meter->held_seconds += meter->paid_at - fmax(now, meter->held_until);
    meter->held_until = meter->paid_at;
}

double back_off_seconds(unsigned failures, double chance) {
    const double first = 0.025, longest = 5;
    return fmin(first * exp2(failures - 1.0), longest) * (0.25 + 0.75 * chance);
}
