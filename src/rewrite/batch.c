#include "rewrite/batch.h"

#include "base/text.h"

struct buffer *batch_blame(struct batch *batch, size_t id_index) {
    buffer_printf(&batch->triage.reasons, "%s ",
                  shown(slice_of(batch->plan->ids->items[id_index].name)).text);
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

bool batch_list_mappings(struct batch *batch, bool must_exist, rekey_error *error) {
    const struct id_columns *ids = batch->plan->ids;
    struct span *const spans = batch->spans.items, *const end = batch_spans_end(batch);
    const char *latest[ID_COLUMNS_MAX] = {0};
    uint32_t firsts[ID_COLUMNS_MAX + 1] = {0};
    memset(batch->counts, 0, ids->count * sizeof *batch->counts);
    for (struct span *span = spans; span < end; span++) {
        struct id_counts *counts = &batch->counts[span->id_index];
        counts->missing += span->type == SPAN_MISSING;
        counts->translated += span->type == SPAN_ID || span->type == SPAN_TEXT;
        if (span->type != SPAN_ID || span->must_exist < must_exist)
            continue;
        span->mapping = (firsts[span->id_index + 1] += span->text != latest[span->id_index]) - 1;
        latest[span->id_index] = span->text;
    }
    for (size_t i = 0; i < ids->count; i++)
        firsts[i + 1] += firsts[i];
    vector_clear(&batch->mappings);
    if (!vector_reserve(&batch->mappings, firsts[ids->count]))
        return FAIL_MEMORY(error);
    vector_set_count(&batch->mappings, firsts[ids->count]);
    /* Field by field, since to copy a mapping that was just put together stalls the processor. */
    memset(batch->mappings.items, 0, batch->mappings.bytes.size);
    for (struct span *span = spans; span < end; span++) {
        if (span->type != SPAN_ID || span->must_exist < must_exist)
            continue;
        struct mapping *mapping = &batch->mappings.items[span->mapping += firsts[span->id_index]];
        mapping->id = span->text;
        mapping->id_size = span->text_size;
        mapping->kind = ids->items[span->id_index].kind->number;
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
