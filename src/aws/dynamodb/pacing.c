#include "aws/dynamodb/pacing.h"

#include <math.h>

struct pacing pacing_of(size_t concurrency, double write_rate) {
    return (struct pacing){
        .widest = concurrency, .window = (double)concurrency, .write_rate = write_rate};
}

void pacing_charge(struct pacing *pacing, double write_units, double now) {
    /* Enough unused time is carried over to make up for waking late, and no more. */
    const double carried_seconds = 0.02;
    if (pacing->write_rate > 0)
        pacing->next_write =
            fmax(pacing->next_write, now - carried_seconds) + write_units / pacing->write_rate;
}

/* One more for each window's worth of replies, as in TCP. */
void pacing_succeeded(struct pacing *pacing) {
    pacing->window = fmin(pacing->window + 1 / pacing->window, (double)pacing->widest);
}

void pacing_throttled(struct pacing *pacing, double sent_at, double now) {
    /* What was sent before the last cut says nothing about the window since. */
    if (sent_at < pacing->last_cut)
        return;
    pacing->window = fmax(pacing->window * 0.7, 1);
    pacing->last_cut = now;
}

double pacing_back_off(unsigned failures, double chance) {
    const double first = 0.025, longest = 5;
    return fmin(first * exp2(failures - 1.0), longest) * (0.25 + 0.75 * chance);
}
