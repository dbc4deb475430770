#include "commands/stress/history.h"

#include <math.h>
#include <stdlib.h>

static bool has_answer(const struct call *call) {
    return call->state != MAPPING_UNKNOWN;
}

static int compare_starts(const void *a, const void *b) {
    double first = ((const struct call *)a)->start, second = ((const struct call *)b)->start;
    return (first > second) - (first < second);
}

void history_sort_by_start(struct history history) {
    qsort(history.calls, history.count, sizeof *history.calls, compare_starts);
}

const struct call *history_first_answer(struct history history) {
    const struct call *first = history.calls;
    for (const struct call *call = first; call < history.calls + history.count; call++)
        if (has_answer(call) && (!has_answer(first) || call->end < first->end))
            first = call;
    return first;
}

const char *history_violation(struct history history) {
    const struct call *first = history_first_answer(history), *winner = NULL;
    for (const struct call *call = history.calls; call < history.calls + history.count; call++) {
        if (has_answer(call) && !uuid_equal(&call->answer, &first->answer))
            return "two calls got different UUIDs";
        if (!has_answer(call) && call->start > first->end)
            return "a lookup found nothing after a UUID had been given out";
        if (call->state == MAPPING_CREATED && winner)
            return "two claims were told that they had won";
        if (call->state == MAPPING_CREATED)
            winner = call;
    }
    if (!winner || !uuid_equal(&winner->candidate, &first->answer))
        return "its UUID is not the candidate of a claim that won";
    return winner->start > first->end ? "its UUID was given out before it was proposed" : NULL;
}

uint64_t history_contended(struct history history) {
    /* Claims fall into unbroken stretches of time, and all in a stretch of several overlap some. */
    uint64_t contended = 0, in_stretch = 0;
    double stretch_end = 0;
    for (const struct call *call = history.calls; call < history.calls + history.count; call++) {
        if (!call->is_claim)
            continue;
        in_stretch = call->start < stretch_end ? in_stretch + 1 : 1;
        contended += in_stretch == 2 ? 2 : in_stretch > 2;
        stretch_end = fmax(stretch_end, call->end);
    }
    return contended;
}

bool history_was_raced(struct history history) {
    double decided = history_first_answer(history)->end;
    size_t rivals = 0;
    for (size_t i = 0; i < history.count && history.calls[i].start < decided; i++)
        rivals += history.calls[i].is_claim;
    return rivals > 1;
}

void call_describe(const struct call *call, double origin, struct buffer *line) {
    buffer_printf(line,
                  "  %9.3f to %9.3f ms, process %u, worker %u: ", (call->start - origin) * 1e3,
                  (call->end - origin) * 1e3, call->process, call->worker);
    if (call->is_claim)
        buffer_printf(line, "proposed %s, %s", uuid_text(&call->candidate).text,
                      call->state == MAPPING_CREATED ? "won with" : "lost to");
    else
        buffer_printf(line, "looked, found");
    buffer_printf(line, " %s", has_answer(call) ? uuid_text(&call->answer).text : "nothing");
}
