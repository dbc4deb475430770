/* Counts the items of each user, in whatever order they come, in bounded memory. Add them all, then
 * take their totals out. Not thread-safe. */
#pragma once

#include "commands/orders/counters.h"
#include "io/sorter.h"
#include "run/run.h"

#define NOT_A_COUNT INT64_MIN

struct user_totals {
    bool registered;  /* there is a USERINFO */
    int64_t count;    /* its orders_count, or NOT_A_COUNT */
    uint64_t orders;  /* items, however many share an ID */
    uint64_t repeats; /* items whose ID an earlier one has */
};

struct tally {
    struct sorter *marks;
    struct buffer mark;
    struct slice next_mark;
    bool counting;

    /* These go with the last totals. */
    struct buffer user;
    struct buffer repeated_order; /* one of them, if there are any */
};

/* Call tally_free() even after a failure. */
MUST_USE bool tally_start(struct tally *tally, const struct run *run, size_t memory,
                          rekey_error *error);

/* An item_visitor, whose context is the tally. Passes over what is neither user nor order. */
MUST_USE bool tally_add(void *context, const json_t *item, rekey_error *error);

/* After the last totals, `user` is empty and the totals are all zeros. */
MUST_USE bool tally_next(struct tally *tally, struct user_totals *totals, rekey_error *error);

void tally_free(struct tally *tally);
