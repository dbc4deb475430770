/* What a translation does to each column: first by the user's names, then by one file's numbers. */
#pragma once

#include "run/run.h"
#include "store/store.h"

enum {
    ID_COLUMNS_MAX = 100
};

struct column_options {
    struct words ids; /* KIND=COLUMN */
    struct words drop, keep;
};

/* The same for every file of a run. */
struct id_columns {
    size_t count;
    const char *names[ID_COLUMNS_MAX];
    const struct kind *kinds[ID_COLUMNS_MAX];
};

/* Needs no store, so that wrong usage is told first. */
MUST_USE bool id_columns_parse(struct id_columns *ids, struct words pairs, rekey_error *error);

MUST_USE bool id_columns_resolve(struct id_columns *ids, struct words pairs,
                                 struct rekey_store *store, rekey_error *error);

enum column_role {
    COLUMN_COPIED,
    COLUMN_KEPT, /* copied, even if it repeats a legacy ID */
    COLUMN_DROPPED,
    COLUMN_ID
};

struct planned_column {
    size_t number;
    const struct kind *kind; /* NULL if it is dropped */
    size_t id_index;         /* among the id_columns */
};

struct plan {
    const struct id_columns *ids;
    uint8_t *roles;                 /* an enum column_role for each column of the file */
    struct planned_column *changed; /* from left to right */
    size_t changed_count;
};

/* Surveys the reader. The plan must be zeroed, and freed even after a failure. */
MUST_USE bool plan_make(struct plan *plan, struct reader *reader,
                        const struct reader_options *reading, const struct id_columns *ids,
                        const struct column_options *columns, rekey_error *error);

void plan_free(struct plan *plan);
