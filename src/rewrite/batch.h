/* One chunk on its way through a translation:
 *
 *     find.c      rows -> spans: the bytes that are to change, each ID with its key
 *     resolve.c   keys -> UUIDs, or in reverse, UUIDs -> text; a row may still be rejected here
 *     render.c    the chunk, with each span replaced */
#pragma once

#include "base/arena.h"
#include "csv/triage.h"
#include "ids/scope.h"
#include "rewrite/plan.h"

enum span_type {
    SPAN_ID,      /* `text` is its key; in reverse, the UUID's bytes and then any scope */
    SPAN_MISSING, /* it changes nothing, but is counted */
    SPAN_TEXT,    /* `text` takes the place of an ID */
    SPAN_REMOVED,
    SPAN_TYPE_COUNT
};

struct span {
    const char *text;    /* neighbours that repeat an ID share the pointer */
    uint32_t start, end; /* in the chunk */
    uint32_t mapping;
    uint16_t text_size;
    uint8_t id_index;
    uint8_t type : 2;
    bool in_quotes : 1, is_part : 1, starts_cell : 1; /* as in a cell_style */
    bool must_exist : 1;                              /* under --no-create, or for a doubtful ID */
};

struct id_counts {
    uint64_t translated, missing, created;
};

/* Start from zeros. It borrows from its chunk, and can be filled again for another. */
struct batch {
    const struct plan *plan;
    const struct csv_chunk *chunk;
    struct triage triage;
    VECTOR(struct span) spans;       /* in order */
    VECTOR(struct mapping) mappings; /* column after column, so that rising IDs stay together */
    struct id_counts counts[ID_COLUMNS_MAX];
    bool any_must_exist;

    struct arena text; /* for what is not spelt out in the chunk */
    struct cell_decoder decoder, scope_decoder;
    struct pattern_search search;
    struct buffer scratch;
};

static inline struct slice span_text(const struct span *span) {
    return (struct slice){span->text, span->text_size};
}

static inline struct span *batch_spans_end(const struct batch *batch) {
    return batch->spans.items + vector_count(&batch->spans);
}

/* Starts the reason for a bad row with the ID column's name, and gives where to go on. */
struct buffer *batch_blame(struct batch *batch, size_t id_index);

/* Rejects the span's row, with the reason that was given. Afterwards call triage_sort(). */
void batch_reject_row_of(struct batch *batch, struct span *span, const char *cause);

/* Lists the mappings that the spans need, or only those that must exist, and counts the IDs. */
MUST_USE bool batch_list_mappings(struct batch *batch, bool must_exist, rekey_error *error);

/* The span's ID, without any scope. */
static inline struct slice batch_id(const struct batch *batch, const struct span *span) {
    struct slice id = span_text(span);
    if (batch->plan->ids->items[span->id_index].kind->scoped)
        scope_take(&id);
    return id;
}

/* The row in which the span starts. */
const struct csv_row *batch_row_of(const struct batch *batch, const struct span *span);

void batch_free(struct batch *batch);
