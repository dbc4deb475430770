/* Where the IDs are, by the names that the user gave: the same for every file. */
#pragma once

#include "rewrite/pattern.h"
#include "store/store.h"

enum {
    ID_COLUMNS_MAX = 100
};

struct column_options {
    struct words ids;          /* KIND=COLUMN */
    struct words scopes;       /* KIND=COLUMN */
    struct words fixed_scopes; /* KIND=VALUE */
    struct words matches;      /* COLUMN=REGEX */
    struct words no_create;    /* KIND */
    struct words drop, keep;
    bool reverse;
};

struct id_column {
    const char *name;
    struct slice kind_name;
    const struct kind *kind;
    struct pattern *pattern;  /* NULL if the whole cell is the ID */
    const char *scope_column; /* a scoped kind has this or the next */
    struct slice fixed_scope;
    bool no_create;
};

struct id_columns {
    const struct column_options *options;
    size_t count;
    struct id_column items[ID_COLUMNS_MAX];
};

/* Needs no store, so that wrong usage is told first. `ids` must be zeroed, and freed even after a
 * failure. */
MUST_USE bool id_columns_parse(struct id_columns *ids, const struct column_options *options,
                               rekey_error *error);

/* Finds their kinds. */
MUST_USE bool id_columns_resolve(struct id_columns *ids, struct rekey_store *store,
                                 rekey_error *error);

void id_columns_free(struct id_columns *ids);
