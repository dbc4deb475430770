/* An audit under way.
 *
 *     audit.c         any files are compared with the table; then the table is scanned
 *     audit_users.c   the scan by user: counts, and orders that one user has twice
 *     audit_orders.c  the scan and the files by order: owners, copies, and what is missing or extra
 *
 * A scan of a live table only raises suspicions, and even a query can see half of a transaction. So
 * a fault counts only if it is still there after a pause that outlasts any transaction. */
#pragma once

#include "commands/orders/connection.h"
#include "commands/orders/request.h"
#include "commands/orders/tally.h"

enum audit_count {
    AUDIT_USERS,
    AUDIT_ORDERS,
    AUDIT_WRONG_COUNTS,
    AUDIT_REPAIRED,
    AUDIT_WITHOUT_USER,
    AUDIT_STORED_TWICE,
    AUDIT_WRONG_OWNERS,
    AUDIT_OWNERS_WRITTEN,
    AUDIT_WITHOUT_OWNER,
    /* Against files. */
    AUDIT_MISSING,
    AUDIT_CHANGED,
    AUDIT_EXTRA,
    AUDIT_COUNTS
};

struct auditing {
    struct run *run;
    const struct load_request *request;
    struct dynamodb *client;
    struct tally tally;
    struct sorter *by_order;
    uint64_t by_order_count;
    struct buffer record;
    bool lacks_files; /* some could not be read, so their orders would pass for extra */
    int64_t first_time, last_time; /* of the files' orders; the first is greater if there is none */
    double settled_at;             /* when all that was under way during the scan has landed */

    pthread_mutex_t mutex; /* guards the output */
    struct stream *output;
    _Atomic uint64_t counts[AUDIT_COUNTS];
};

/* DynamoDB finishes a stalled transaction after about five seconds. */
#define SETTLING_SECONDS 8

MUST_USE bool auditing_wait_until(const struct auditing *auditing, double moment,
                                  rekey_error *error);

/* Prints a line, escaped. Thread-safe. */
MUST_USE PRINTF_LIKE(3) bool auditing_print(struct auditing *auditing, rekey_error *error,
                                            const char *format, ...);

/* ---- What is known of an order, from the table or the files ---- */

/* In the order in which they are taken out. */
enum sighting_kind {
    SIGHTING_IN_FILES,
    SIGHTING_MISSING, /* in the files, and not with the user whom they name, if any */
    SIGHTING_OWNER,
    SIGHTING_COPY
};

struct sighting {
    enum sighting_kind kind;
    struct slice order, user, sort_key;
};

MUST_USE bool auditing_add_sighting(struct auditing *auditing, struct sighting sighting,
                                    rekey_error *error);
struct sighting sighting_from(struct slice record);

/* ---- After the scan ---- */

MUST_USE bool auditing_check_users(struct auditing *auditing, rekey_error *error);
MUST_USE bool auditing_check_orders(struct auditing *auditing, rekey_error *error);
