/* An LMDB environment that needs no sizing, and that any number of threads and handles may use. */
#pragma once

#include "base/error.h"

#include <lmdb.h>

#define DATA_FILE "data.mdb"
#define READERS_FILE "lock.mdb"

/* A write transaction may add this much to the file. */
#define TRANSACTION_GROWTH_MAX (96 * MIB)

struct database;

/* A transaction with its cursor, for the thread that began it. */
struct transaction {
    MDB_cursor *cursor;
    uint64_t snapshot; /* the number of the last commit that it sees */
    struct database *database;
    struct seat *seat;
};

/* Creates the files if they are absent. */
MUST_USE bool database_open(const char *folder, struct database **database, rekey_error *error);

/* Accepts NULL. */
void database_close(struct database *database);

/* A thread has one transaction at a time, and keeps it short: it holds up growth of the map. */
MUST_USE bool database_read(struct database *database, struct transaction *transaction,
                            rekey_error *error);

/* Only under the write lock. */
MUST_USE bool database_write(struct database *database, struct transaction *transaction,
                             rekey_error *error);

/* Ends a write transaction, durably or with an error. */
MUST_USE bool transaction_commit(struct transaction *transaction, rekey_error *error);

/* Ends a transaction of either sort, keeping nothing. */
void transaction_end(struct transaction *transaction);

/* As LMDB's root has it, with no walk. */
MUST_USE bool database_count_records(struct database *database, uint64_t *count,
                                     rekey_error *error);

/* Whether this thread is following LMDB's pages, which LMDB trusts blindly. Signal-safe. */
bool database_is_touching_pages(void);

/* Turns what LMDB returned into an error, unless it is 0. */
MUST_USE bool database_check(int code, rekey_error *error);

#define FAIL_DAMAGED(error, what) \
    FAIL(error, "it is damaged (%s); restore it from a backup, and do not start a new one", what)
