/* What a translation does to each column of one file. */
#pragma once

#include "csv/reader.h"
#include "rewrite/columns.h"

enum column_role {
    COLUMN_COPIED,
    COLUMN_KEPT, /* copied, even if it repeats a legacy ID */
    COLUMN_DROPPED,
    COLUMN_ID
};

#define NO_COLUMN SIZE_MAX

struct planned_column {
    size_t number;
    const struct id_column *id; /* NULL if it is dropped */
    size_t id_index;            /* among the id_columns, and among the layout's wanted columns */
    size_t scope_number;        /* or NO_COLUMN */
    bool numbers_are_keys;      /* a cell of digits with no leading zero needs no further look */
};

struct plan {
    const struct id_columns *ids;
    const struct layout *layout;
    uint8_t *roles;                 /* an enum column_role for each column of the file */
    struct planned_column *changed; /* from left to right */
    size_t changed_count;
};

/* Surveys the reader. The plan must be zeroed, and freed even after a failure. */
MUST_USE bool plan_make(struct plan *plan, struct reader *reader, const struct id_columns *ids,
                        rekey_error *error);

/* For the report: {"ids": {COLUMN: KIND}, "dropped": [COLUMN], "kept": [COLUMN]}. */
json_t *plan_json(const struct plan *plan);

void plan_free(struct plan *plan);
