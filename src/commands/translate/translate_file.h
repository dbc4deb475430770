/* The translation of one file, from its lock to its receipt. */
#pragma once

#include "commands/forecast.h"
#include "commands/translate/translate.h"

/* What the files of one run share. */
struct translation {
    struct run *run;
    const struct translate_request *request;
    struct rekey_store *store;
    struct id_columns ids;
    struct buffer receipt_terms;
    struct forecast forecast; /* in a dry run */

    /* Small files are translated side by side, each on one thread. A large one takes the pool, and
     * with it the memory for large chunks. */
    pthread_mutex_t pool;

    atomic_size_t next_file;
    atomic_bool
        store_has_failed; /* so later files would each fail alike, perhaps after a long wait */

    pthread_mutex_t counting;
    struct id_counts counts[ID_COLUMNS_MAX];
};

/* Thread-safe. */
MUST_USE bool translate_file(struct translation *translation, struct run_file *file,
                             rekey_error *error);
