/* The load of a set of files. Nothing is written until all have been read and judged.
 *
 *     read_rows.c     rows -> sorter, by order
 *     group_rows.c         -> whole orders -> sorter, by user
 *     store_orders.c                       -> a query, claims and transactions for each user
 *
 * Users take the same way, but end in store_users.c. A row that is refused at any step goes to a
 * third sorter, so that the rejects come out in the order of the files. */
#pragma once

#include "commands/orders/columns.h"
#include "commands/orders/connection.h"
#include "commands/orders/counters.h"
#include "commands/orders/entry.h"
#include "commands/orders/request.h"
#include "io/sorter.h"
#include "run/driver.h"

/* What became of a user or an order. */
enum load_result {
    RESULT_CREATED,
    RESULT_UNCHANGED,
    RESULT_REPLACED,
    RESULT_LEFT_ALONE, /* it differs from what is stored */
    RESULT_REJECTED,
    RESULT_SKIPPED, /* a guest's order */
    RESULT_COUNT
};

/* With one, a load only compares, and RESULT_CREATED means missing. `difference` is that of
 * RESULT_LEFT_ALONE. */
struct load_observer {
    bool (*result)(void *context, const struct entry *entry, enum load_result result,
                   const char *difference, rekey_error *error);
    void *context;
};

struct input_seen {
    size_t header;          /* among the loading's */
    uint64_t header_digest; /* see set_aside.h */
};

struct loading {
    /* The caller's. */
    struct run *run;
    struct file_range files;
    const struct load_request *request;
    struct dynamodb *client;
    struct load_observer observer;

    struct time_rules times;
    int64_t latest_time; /* that an order may have */
    VECTOR(struct columns) headers;
    struct input_seen *inputs_seen; /* one for each file */
    struct spool inputs;            /* a copy, from which refused rows are taken */
    struct sorter *rows, *entries, *refused;
    uint64_t row_count, entry_count;
    struct buffer record, body; /* scratch */

    uint64_t results[RESULT_COUNT];
    uint64_t repeated_times;
    uint64_t forecast_units; /* what a dry run would have written */
};

/* What the rows are grouped by. */
static inline enum entry_key loading_key(const struct loading *loading) {
    return loading->request->of_orders ? BY_ORDER : BY_USER;
}

static inline bool loading_writes(const struct loading *loading) {
    return !loading->observer.result && !loading->run->options->dry_run;
}

static inline struct run_file *loading_file(const struct loading *loading, uint64_t position) {
    return loading->files.begin + position_file(position);
}

static inline const struct columns *loading_columns(const struct loading *loading,
                                                    struct packed_row row) {
    return &loading->headers.items[loading->inputs_seen[position_file(row.place.position)].header];
}

/* As in "line 7", or with several files, "line 7 of a.csv". */
void loading_append_position(const struct loading *loading, uint64_t position, struct buffer *text);

/* Takes the files through all the steps. Set the caller's members, and leave the rest zeroed. */
MUST_USE bool loading_run(struct loading *loading, struct terms terms, rekey_error *error);

/* ---- The steps ---- */

/* For file_work.work: adds to `rows`. Fails if the file has too many bad ones. */
MUST_USE bool loading_read_rows(void *loading, struct open_file *open, rekey_error *error);

/* From `rows` to `entries`. */
MUST_USE bool loading_group_rows(struct loading *loading, rekey_error *error);

/* From `entries` to the table. */
MUST_USE bool loading_store_orders(struct loading *loading, rekey_error *error);
MUST_USE bool loading_store_users(struct loading *loading, rekey_error *error);

/* ---- Accounting, on one thread at a time ---- */

struct refusal {
    const char *cause;   /* as in a bad_row */
    struct slice reason; /* shows cells only through quoted() */
};

MUST_USE bool loading_refuse_row(struct loading *loading, struct row_place place,
                                 struct refusal refusal, rekey_error *error);
MUST_USE bool loading_refuse(struct loading *loading, struct slice rows, struct refusal refusal,
                             rekey_error *error);

void loading_skip(struct loading *loading, struct slice rows);

/* For any result but these two that follow. */
MUST_USE bool loading_accept(struct loading *loading, const struct entry *entry,
                             enum load_result result, rekey_error *error);

MUST_USE bool loading_reject(struct loading *loading, const struct entry *entry,
                             struct refusal refusal, rekey_error *error);

/* `difference` is as columns_match() gives it. */
MUST_USE bool loading_leave_alone(struct loading *loading, const struct entry *entry,
                                  struct buffer *difference, rekey_error *error);
