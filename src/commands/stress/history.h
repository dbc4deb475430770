/* Every call that was made on one key, and the rules that they must obey. */
#pragma once

#include "base/buffer.h"
#include "store/mapping.h"

/* One claim or lookup. The times are on clock_now(). */
struct call {
    double start, end;
    unsigned process, worker;
    bool is_claim;
    uint8_t state; /* an enum mapping_state; MAPPING_UNKNOWN if a lookup found nothing */
    struct uuid candidate, answer;
};

/* Holds at least one claim. */
struct history {
    struct call *calls;
    size_t count;
};

/* The functions that follow need the calls in this order. */
void history_sort_by_start(struct history history);

/* The call that was first to return a UUID. */
const struct call *history_first_answer(struct history history);

/* The first rule that the calls break, or NULL. */
const char *history_violation(struct history history);

/* The claims that overlapped another claim. */
uint64_t history_contended(struct history history);

/* Whether a second claim had begun before the first answer, so that either could have won. */
bool history_was_raced(struct history history);

/* Describes a call in one line, with its times counted from `origin`. */
void call_describe(const struct call *call, double origin, struct buffer *line);
