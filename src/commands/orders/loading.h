/* The load of one file. Nothing is written until all of it has been read and judged.
 *
 *     intake.c    rows -> sorter, by order
 *     grouping.c               -> whole orders -> sorter, by user
 *     placing.c                                -> a query and transactions for each user
 *
 * Users take the same way, but end in registering.c. A row that is refused at any step goes to a
 * third sorter, so that the rejects come out in the order of the file. */
#pragma once

#include "commands/orders/columns.h"
#include "commands/orders/entry.h"
#include "commands/orders/job.h"
#include "commands/orders/request.h"
#include "commands/orders/times.h"
#include "io/sorter.h"
#include "run/driver.h"

/* On the progress bar, a byte that is loaded counts this many times one that is only read. */
#define LOAD_PROGRESS_WEIGHT 20

/* What became of a user or an order. */
enum fate {
    FATE_CREATED,
    FATE_UNCHANGED,
    FATE_REPLACED,
    FATE_LEFT_ALONE, /* it differs from what is stored */
    FATE_REJECTED,
    FATE_COUNT
};

/* What the files of one run share. */
struct loader {
    struct run *run;
    const struct load_request *request;
    struct dynamodb *client;
    struct time_rules times;

    uint64_t fates[FATE_COUNT];
    uint64_t repeated_times;
    uint64_t forecast_units; /* what a dry run would have written */
};

struct loading {
    struct loader *loader;
    struct open_file *open;
    struct columns columns;

    struct spool input; /* a copy, from which refused rows are taken */
    struct sorter *rows, *entries, *refused;
    struct buffer row, record; /* scratch */
    double progress_per_row;
};

/* What the rows are grouped by. */
static inline enum entry_key loading_key(const struct loading *loading) {
    return loading->loader->request->of_orders ? BY_ORDER : BY_USER;
}

/* ---- The steps ---- */

/* Fills `rows`. Fails if there are too many bad ones. */
MUST_USE bool loading_take_in(struct loading *loading, rekey_error *error);

/* From `rows` to `entries`. */
MUST_USE bool loading_group(struct loading *loading, rekey_error *error);

/* From `entries` to the table. */
MUST_USE bool loading_place_orders(struct loading *loading, rekey_error *error);
MUST_USE bool loading_register_users(struct loading *loading, rekey_error *error);

/* ---- Accounting, on one thread at a time ---- */

/* `reason` shows cells only through quoted(). */
MUST_USE bool loading_refuse(struct loading *loading, struct slice rows, struct slice reason,
                             rekey_error *error);

/* For FATE_CREATED, FATE_UNCHANGED and FATE_REPLACED. */
void loading_accept(struct loading *loading, const struct entry *entry, enum fate fate);

MUST_USE bool loading_reject(struct loading *loading, const struct entry *entry, const char *reason,
                             rekey_error *error);

/* `difference` is as columns_match() gives it. */
MUST_USE bool loading_leave_alone(struct loading *loading, const struct entry *entry,
                                  struct buffer *difference, rekey_error *error);

/* Hands the refused rows to the rejects. */
MUST_USE bool loading_list_rejects(struct loading *loading, rekey_error *error);
