/* One chunk's translation: the IDs that it needs, and the edits that will put their UUIDs in. */
#pragma once

#include "rewrite/plan.h"
#include "run/rejects.h"

struct id_counts {
    uint64_t translated, missing, created;
};

/* What a batch knows of one ID column. */
struct batch_column {
    size_t first_mapping, mapping_count;
    struct id_counts counts;

    struct slice cell; /* the last one judged: neighbouring rows often repeat it */
    struct slice id;
    enum id_verdict verdict;
    bool listed; /* that ID is the column's last mapping */
};

/* Start from zeros. It borrows from its chunk, and can be filled again for another. */
struct batch {
    struct row_counts rows; /* `written` counts the good rows */
    struct bad_rows bad_rows;
    struct batch_column columns[ID_COLUMNS_MAX]; /* as in the plan's id_columns */
    struct buffer mappings;                      /* of struct mapping, column after column */
    struct buffer edits;
    struct buffer decoded; /* the IDs that are not spelt out in the chunk */
    struct cell_decoder decoder;
};

MUST_USE bool batch_fill(struct batch *batch, const struct plan *plan, const struct reader *reader,
                         const struct csv_chunk *chunk, rekey_error *error);

static inline struct mapping *batch_mappings(const struct batch *batch) {
    return (struct mapping *)batch->mappings.data;
}

static inline size_t batch_mapping_count(const struct batch *batch) {
    return batch->mappings.size / sizeof(struct mapping);
}

/* Appends the translated chunk. The mappings must have their UUIDs by now. */
void batch_splice(const struct batch *batch, const struct csv_chunk *chunk, struct buffer *output);

/* A row of the translated chunk. */
struct spliced_row {
    uint64_t line; /* in the source */
    size_t size;   /* with its line end */
};

/* An ID cell whose mapping is not settled. */
struct unsettled_cell {
    uint64_t line;
    size_t id_index;
    const struct mapping *mapping;
};

/* Appends those two, for what batch_splice() writes after any byte-order mark. */
void batch_trace(const struct batch *batch, const struct csv_chunk *chunk, struct buffer *rows,
                 struct buffer *unsettled);

void batch_free(struct batch *batch);
