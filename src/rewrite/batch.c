#include "rewrite/batch.h"

#include "base/text.h"

struct buffer *batch_blame(struct batch *batch, size_t id_index) {
    buffer_append_strings(&batch->triage.reasons,
                          shown(slice_of(batch->plan->ids->items[id_index].name)).text, " ");
    return &batch->triage.reasons;
}

const struct csv_row *batch_row_of(const struct batch *batch, const struct span *span) {
    const struct csv_row *row = csv_chunk_rows(batch->chunk);
    for (size_t count = batch->chunk->row_count; count > 1; count -= count / 2)
        row += row[count / 2].start <= span->start ? count / 2 : 0;
    return row;
}

void batch_reject_row_of(struct batch *batch, struct span *span, const char *cause) {
    const struct csv_row *row = batch_row_of(batch, span);
    triage_reject(&batch->triage, batch->chunk, row, cause);
    while (span > batch->spans.items && span[-1].start >= row->start &&
           (span[-1].type != SPAN_REMOVED || span[-1].end > row->start))
        span--;
    /* The first removes the row, and the others nothing. */
    for (uint32_t start = row->start; span < batch_spans_end(batch) && span->start <= row->end;
         start = row[1].start)
        *span++ = (struct span){.start = start, .end = row[1].start, .type = SPAN_REMOVED};
}

static bool needs_mapping(const struct span *span, bool must_exist) {
    return span->type == SPAN_ID && span->must_exist >= must_exist;
}

HOT_LOOP bool batch_list_mappings(struct batch *batch, bool must_exist, rekey_error *error) {
    const struct id_columns *ids = batch->plan->ids;
    struct span *const spans = batch->spans.items, *const end = batch_spans_end(batch);
    struct column {
        const char *latest;
        uint32_t count, first, of_type[SPAN_TYPE_COUNT];
        uint16_t kind;
    } columns[ID_COLUMNS_MAX] = {0};
    for (struct span *span = spans; span < end; span++) {
        struct column *column = &columns[span->id_index];
        column->of_type[span->type]++;
        if (!needs_mapping(span, must_exist))
            continue;
        span->mapping = (column->count += span->text != column->latest) - 1;
        column->latest = span->text;
    }
    uint32_t count = 0;
    for (size_t i = 0; i < ids->count; count += columns[i++].count) {
        const uint32_t *of_type = columns[i].of_type;
        batch->counts[i] = (struct id_counts){of_type[SPAN_ID] + of_type[SPAN_TEXT],
                                              .missing = of_type[SPAN_MISSING]};
        columns[i].first = count;
        columns[i].kind = ids->items[i].kind->number;
    }
    vector_clear(&batch->mappings);
    if (!vector_reserve(&batch->mappings, count))
        return FAIL_MEMORY(error);
    vector_set_count(&batch->mappings, count);
    struct mapping *const mappings = batch->mappings.items;
    for (struct span *span = spans; span < end; span++) {
        const struct column *column = &columns[span->id_index];
        if (needs_mapping(span, must_exist))
            mappings[span->mapping += column->first] =
                (struct mapping){span->text, span->text_size, .kind = column->kind};
    }
    return true;
}

void batch_free(struct batch *batch) {
    triage_free(&batch->triage);
    vector_free(&batch->spans);
    vector_free(&batch->mappings);
    arena_free(&batch->text);
    cell_decoder_free(&batch->decoder);
    cell_decoder_free(&batch->scope_decoder);
    pattern_search_free(&batch->search);
    buffer_free(&batch->scratch);
}
