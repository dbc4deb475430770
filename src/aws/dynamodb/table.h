/* The client's table as a whole: creating, checking, scanning and deleting it. */
#pragma once

#include "aws/dynamodb/client.h"

enum table_mode {
    TABLE_EXISTING,
    TABLE_CREATE_IF_ABSENT, /* on demand, with deletion protection and point-in-time recovery */
    TABLE_CREATE_SCRATCH    /* unprotected; fails if it exists */
};

/* Both keys are strings. */
struct table_shape {
    const char *hash_key;
    const char *range_key; /* or NULL */
    const char *creator;   /* the command to suggest if the table is absent */
};

struct table_facts {
    /* The regions of a global table, its own among them, in the order of their names: the same
     * list from wherever it is opened. Any other table has only its own. */
    char regions[64][64];
    size_t region_count;

    /* A global table whose conditions hold across regions, and which refuses transactions. */
    bool strongly_consistent;

    double created_at; /* tells it from an earlier table of the same name */
};

/* Waits until the table can be used, checks its keys, and has the client follow its capacity. If
 * this fails, a scratch table is deleted again; the creation of any other is finished by the next
 * call. */
MUST_USE bool table_open(struct dynamodb *client, const struct table_shape *shape,
                         enum table_mode mode, struct table_facts *facts, rekey_error *error);

/* Turns on deletion protection and point-in-time recovery, which an import from S3 leaves off. */
MUST_USE bool table_protect(struct dynamodb *client, rekey_error *error);

/* Works even after the stop is raised. An absent table is no failure. */
MUST_USE bool table_delete(struct dynamodb *client, rekey_error *error);

/* One reply to a Scan or a Query, from which both members are lent. */
struct table_page {
    const json_t *items;
    json_t *after; /* where the next page starts, or NULL; an empty page need not be the last */
};

MUST_USE bool table_page_of(const struct dynamodb_reply *reply, struct table_page *page,
                            rekey_error *error);

struct table_scan {
    /* Called on the caller's thread, in no promised order. Returning false fails the scan. */
    bool (*item)(void *context, const json_t *item, rekey_error *error);
    void *context;
    const char *projection;   /* NULL for whole items */
    const char *escaped_name; /* a reserved word that it has after a #, or NULL */
    bool only_a_few;          /* enough to tell whether there are any */
};

/* A parallel, paged, consistent scan in bounded memory. It is no snapshot. */
MUST_USE bool table_scan(struct dynamodb *client, const struct table_scan *scan,
                         rekey_error *error);
