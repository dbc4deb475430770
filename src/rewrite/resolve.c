#include "rewrite/resolve.h"

#include "base/text.h"
#include "ids/scope.h"

static const struct kind *kind_of(const struct batch *batch, const struct span *span) {
    return batch->plan->ids->items[span->id_index].kind;
}

static bool conclude(struct batch *batch, rekey_error *error) {
    triage_sort(&batch->triage);
    return triage_check(&batch->triage, error) && batch_list_mappings(batch, false, error);
}

static void reject_unknown(struct batch *batch, struct span *span, struct doubts *doubts) {
    if (batch->plan->ids->items[span->id_index].no_create) {
        buffer_printf(batch_blame(batch, span->id_index),
                      "%s is no %s that the store knows, and --no-create forbids new ones "
                      "(translate the file that lists them first)",
                      quoted(span_text(span)).text, kind_of(batch, span)->name);
        batch_reject_row_of(batch, span, "unknown ID");
    } else if (!inquiry_overrule(&doubts->inquiries[DOUBT_DOUBTFUL_ID])) {
        struct slice id = batch_id(batch, span);
        doubts_explain_id(kind_of(batch, span), id, batch_blame(batch, span->id_index));
        batch_reject_row_of(batch, span, id_cause(id_doubt(id)));
    }
}

bool batch_screen(struct batch *batch, struct rekey_store *store, struct doubts *doubts,
                  rekey_error *error) {
    if (!batch->any_must_exist)
        return batch_list_mappings(batch, false, error);
    if (!batch_list_mappings(batch, true, error) ||
        !store_find(store, batch->mappings.items, vector_count(&batch->mappings), error))
        return false;
    for (struct span *span = batch->spans.items; span < batch_spans_end(batch); span++)
        if (span->type == SPAN_ID && span->must_exist &&
            !mapping_settled(&batch->mappings.items[span->mapping]))
            reject_unknown(batch, span, doubts);
    return conclude(batch, error);
}

/* ---- In reverse ---- */

static const struct uuid *uuid_of(const struct span *span) {
    return (const struct uuid *)span->text;
}

bool batch_ask(const struct batch *batch, struct reversal *reversal, rekey_error *error) {
    for (const struct span *span = batch->spans.items; span < batch_spans_end(batch); span++)
        if (span->type == SPAN_ID && !reversal_ask(reversal, uuid_of(span), error))
            return false;
    return true;
}

static void reject(struct batch *batch, struct span *span, const char *cause, const char *reason) {
    buffer_printf(batch_blame(batch, span->id_index), "%s %s", uuid_text(uuid_of(span)).text,
                  reason);
    batch_reject_row_of(batch, span, cause);
}

static void take_answer(struct batch *batch, struct span *span, struct reversal_answer answer) {
    const struct kind *kind = kind_of(batch, span);
    struct slice row_scope = slice_from(span_text(span), sizeof(struct uuid));
    struct slice scope = kind->scoped ? scope_take(&answer.id) : SLICE("");

    const char separators[] = {batch->plan->layout->header.delimiter, '\0'};
    struct cell_style style = {separators, span->in_quotes, span->is_part, span->starts_cell,
                               batch->plan->layout->quoting};
    buffer_clear(&batch->scratch);
    if (answer.count != 1)
        reject(batch, span, "unknown UUID",
               answer.count ? "serves several IDs (to list them, run: rekey verify)"
                            : "is not in the store (is this the right one?)");
    else if (answer.kind != kind->number)
        reject(batch, span, "UUID of another kind",
               "is the UUID of another kind of ID (check --id)");
    else if (row_scope.size && !slice_equal(scope, row_scope))
        reject(batch, span, "UUID of another scope", "belongs to another scope than this row does");
    else if (!cell_encode(answer.id, style, &batch->scratch))
        reject(batch, span, "ID needs quotes",
               style.quoting.no_quotes
                   ? "stands for an ID that holds the delimiter, which --no-quotes cannot write"
                   : "stands for an ID that needs quotes (put the cell in quotes)");
    else {
        struct slice text = arena_copy(&batch->text, buffer_slice(&batch->scratch));
        batch->text.failed |= batch->scratch.failed;
        span->type = SPAN_TEXT;
        span->text = text.data;
        span->text_size = (uint16_t)text.size;
    }
}

bool batch_answer(struct batch *batch, struct reversal *reversal, rekey_error *error) {
    for (struct span *span = batch->spans.items; span < batch_spans_end(batch); span++) {
        struct reversal_answer answer;
        if (span->type != SPAN_ID)
            continue;
        if (!reversal_answer(reversal, uuid_of(span), &answer, error))
            return false;
        take_answer(batch, span, answer);
    }
    return arena_check(&batch->text, error) && conclude(batch, error);
}
