#include "rewrite/find.h"

#include "base/text.h"
#include "ids/scope.h"

#include <inttypes.h>
#include <simde/x86/sse2.h>

enum {
    CELL_IDS_MAX = 100 * 1000 /* bounds the memory of a row */
};

/* A column's last cell and what it came to, since neighbouring rows often repeat it. */
struct latest {
    struct slice cell, scope_cell;
    size_t span; /* its index */
};

/* The same for the last cell that was a plain number. */
struct latest_number {
    simde__m128i digits;
    uint32_t start;
};

struct finder {
    struct batch *batch;
    const char *cause; /* once the row is bad */
    struct latest latest[ID_COLUMNS_MAX];
    struct latest_number latest_numbers[ID_COLUMNS_MAX];
    struct span spare; /* stands in once memory has run out */
    struct cursor cursor;
};

/* Spans are filled in where they lie: to copy one that was just written stalls the processor. */
static struct span *add_span(struct finder *finder) {
    struct span *span = buffer_extend(&finder->batch->spans.bytes, sizeof *span);
    return memset(span ? span : &finder->spare, 0, sizeof *span);
}

static void place_span(const struct finder *finder, struct span *span, struct slice bytes) {
    span->start = (uint32_t)(bytes.data - finder->cursor.chunk->bytes.data);
    span->end = span->start + (span->type == SPAN_MISSING ? 0 : (uint32_t)bytes.size);
}

static void remove_bytes(struct finder *finder, struct slice bytes) {
    struct span *span = add_span(finder);
    span->type = SPAN_REMOVED;
    place_span(finder, span, bytes);
}

static void refuse(struct finder *finder, const struct planned_column *column, struct slice text,
                   enum id_verdict verdict) {
    struct buffer *reason = batch_blame(finder->batch, column->id_index);
    id_explain(column->id->kind, text, verdict, reason);
    if (cursor_is_on_last_row(&finder->cursor))
        buffer_printf(reason, "; if this last row is a footer, add --skip-footer 1 instead");
    finder->cause = id_cause(verdict);
}

/* ---- Keys ---- */

static struct slice scope_cell(const struct finder *finder, const struct planned_column *column) {
    return column->scope_number == NO_COLUMN ? SLICE("")
                                             : cursor_cell(&finder->cursor, column->scope_number);
}

/* Leaves it empty if it makes the row bad. */
static bool find_scope(struct finder *finder, const struct planned_column *column,
                       struct slice *scope, rekey_error *error) {
    struct batch *batch = finder->batch;
    struct slice text;
    *scope = column->id->fixed_scope;
    if (scope->size)
        return true;
    if (!cell_decode(&batch->scope_decoder, scope_cell(finder, column), &text, error))
        return false;
    enum id_verdict verdict = scope_from_cell(column->id->kind, text, scope);
    if (verdict == ID_GOOD)
        return true;
    buffer_printf(batch_blame(batch, column->id_index), "needs a scope, but %s ",
                  shown(slice_of(column->id->scope_column)).text);
    id_explain(column->id->kind, text, verdict == ID_NO_SCOPE ? ID_MISSING : verdict,
               &batch->triage.reasons);
    finder->cause = id_cause(verdict);
    *scope = SLICE("");
    return true;
}

static bool is_in_chunk(const struct finder *finder, struct slice text) {
    const struct buffer *bytes = &finder->cursor.chunk->bytes;
    return (uintptr_t)text.data - (uintptr_t)bytes->data < bytes->size;
}

static void give_key(struct span *span, struct slice key) {
    span->type = SPAN_ID;
    span->text = key.data;
    span->text_size = (uint16_t)key.size;
}

static bool judge_id(struct finder *finder, const struct planned_column *column, struct slice text,
                     struct span *span, rekey_error *error) {
    struct arena *arena = &finder->batch->text;
    struct slice key, scope;
    enum id_verdict verdict = id_from_cell(column->id->kind, text, &key);
    bool doubtful =
        verdict == ID_GOOD && column->id->kind->rule == REKEY_MIXED && id_doubt(key) != ID_GOOD;
    if (verdict == ID_GOOD && column->id->kind->scoped) {
        if (!find_scope(finder, column, &scope, error))
            return false;
        verdict = scope.size ? scope_join(scope, key, arena, &key) : ID_MISSING;
    } else if (verdict == ID_GOOD && !is_in_chunk(finder, key)) {
        key = arena_copy(arena, key);
    }
    if (verdict == ID_GOOD)
        give_key(span, key);
    else if (verdict != ID_MISSING)
        refuse(finder, column, text, verdict);
    finder->batch->any_must_exist |= span->must_exist = column->id->no_create || doubtful;
    return true;
}

static bool judge_uuid(struct finder *finder, const struct planned_column *column,
                       struct slice text, struct span *span, rekey_error *error) {
    struct batch *batch = finder->batch;
    struct uuid uuid;
    struct slice scope = SLICE("");
    if (!uuid_from_text(slice_trim(text), &uuid)) {
        if (id_from_cell(column->id->kind, text, &scope) == ID_MISSING)
            return true;
        buffer_printf(batch_blame(batch, column->id_index),
                      "%s is not a UUID (has this file been translated?)", quoted(text).text);
        finder->cause = "not a UUID";
        return true;
    }
    /* A column that was itself translated or emptied no longer tells the scope. */
    bool has_scope = column->scope_number == NO_COLUMN
                         ? column->id->kind->scoped
                         : batch->plan->roles[column->scope_number] < COLUMN_DROPPED;
    if (has_scope && !find_scope(finder, column, &scope, error))
        return false;
    give_key(span,
             arena_join(&batch->text, (struct slice){(const char *)&uuid, sizeof uuid}, scope));
    return true;
}

/* Makes `span` that of the text's ID, unless that is missing or makes the row bad. */
static bool judge(struct finder *finder, const struct planned_column *column, struct slice text,
                  struct span *span, rekey_error *error) {
    span->type = SPAN_MISSING;
    span->id_index = (uint8_t)column->id_index;
    return finder->batch->plan->ids->options->reverse
               ? judge_uuid(finder, column, text, span, error)
               : judge_id(finder, column, text, span, error);
}

/* ---- Cells ---- */

/* A short cell and then zeros. The chunk's padding allows for reading a whole vector. */
static simde__m128i load_cell(struct slice cell) {
    simde__m128i places = simde_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    return simde_mm_and_si128(simde_mm_loadu_si128(cell.data),
                              simde_mm_cmplt_epi8(places, simde_mm_set1_epi8((int8_t)cell.size)));
}

static size_t count_digits(simde__m128i text) {
    return count_bits((unsigned)simde_mm_movemask_epi8(
        simde_mm_and_si128(simde_mm_cmpgt_epi8(text, simde_mm_set1_epi8('0' - 1)),
                           simde_mm_cmplt_epi8(text, simde_mm_set1_epi8('9' + 1)))));
}

/* Most cells are plain numbers, and their own keys. False for any other. */
static bool take_plain_number(struct finder *finder, const struct planned_column *column,
                              struct slice cell) {
    if (!column->numbers_are_keys || !cell.size || cell.size > sizeof(simde__m128i) ||
        *cell.data == '0')
        return false;
    simde__m128i digits = load_cell(cell);
    if (count_digits(digits) < cell.size)
        return false;

    /* Whether it repeats the last cannot be foreseen, so there is no branch on that. */
    struct latest_number *latest = &finder->latest_numbers[column->id_index];
    bool is_new = simde_mm_movemask_epi8(simde_mm_cmpeq_epi8(digits, latest->digits)) != 0xffff;
    const char *bytes = finder->cursor.chunk->bytes.data;
    uint32_t start = (uint32_t)(cell.data - bytes);
    *latest = (struct latest_number){digits, latest->start + (start - latest->start) * is_new};
    /* Setting its bits one by one would wait for the memory to be read. */
    static const struct span WHOLE_CELL = {.type = SPAN_ID, .starts_cell = true};
    struct span *span = memcpy(add_span(finder), &WHOLE_CELL, sizeof *span);
    span->text = bytes + latest->start;
    span->text_size = (uint16_t)cell.size;
    span->start = start;
    span->end = start + (uint32_t)cell.size;
    span->id_index = (uint8_t)column->id_index;
    return true;
}

OUT_OF_LINE static bool take_whole_cell(struct finder *finder, const struct planned_column *column,
                                        struct slice cell, rekey_error *error) {
    struct latest *latest = &finder->latest[column->id_index];
    struct slice scope = scope_cell(finder, column), text;
    struct span *span = add_span(finder);
    if (latest->cell.data && slice_equal(cell, latest->cell) &&
        slice_equal(scope, latest->scope_cell)) {
        *span = finder->batch->spans.items[latest->span];
    } else {
        span->in_quotes = cell_is_in_quotes(finder->cursor.layout->quoting, cell);
        span->starts_cell = true;
        if (!cell_decode(&finder->batch->decoder, cell, &text, error) ||
            !judge(finder, column, text, span, error))
            return false;
        if (span != &finder->spare)
            *latest = (struct latest){cell, scope, (size_t)(span - finder->batch->spans.items)};
    }
    place_span(finder, span, cell);
    return true;
}

static bool next_match(struct finder *finder, const struct planned_column *column,
                       struct slice *found, rekey_error *error) {
    if (pattern_next(column->id->pattern, &finder->batch->search, found, error))
        return true;
    error_prefix(error, "%s:%" PRIu64 ": --match %s: ", finder->cursor.layout->name,
                 cursor_line(&finder->cursor), column->id->name);
    return false;
}

static struct slice next_uuid(struct pattern_search *search) {
    struct slice found = uuid_search(slice_from(search->text, search->offset));
    search->offset = found.data ? (size_t)(found.data - search->text.data) + found.size : 0;
    return found;
}

OUT_OF_LINE static bool take_matches(struct finder *finder, const struct planned_column *column,
                                     struct slice cell, rekey_error *error) {
    struct batch *batch = finder->batch;
    struct slice text, found = {0};
    if (!cell_decode(&batch->decoder, cell, &text, error))
        return false;
    batch->search.text = text;
    batch->search.offset = 0;
    if (!next_match(finder, column, &found, error))
        return false;
    /* In reverse, a pattern that was written for the legacy IDs stands for every UUID. */
    bool by_shape = batch->plan->ids->options->reverse && !uuid_from_text(found, &(struct uuid){0});
    if (by_shape) {
        batch->search.offset = 0;
        found = next_uuid(&batch->search);
    }
    struct cell_walk walk = cell_walk_start(batch->decoder.quoting, cell, text);
    for (size_t count = 0; found.data && !finder->cause; count++) {
        struct span *span = add_span(finder);
        span->in_quotes = walk.in_quotes;
        span->is_part = true;
        span->starts_cell = found.data == text.data;
        if (count == CELL_IDS_MAX)
            return FAIL(error, "%s:%" PRIu64 ": this cell is over the limit of 100,000 IDs",
                        finder->cursor.layout->name, cursor_line(&finder->cursor));
        if (!judge(finder, column, found, span, error))
            return false;
        const char *start = cell_walk_to(&walk, found.data);
        place_span(finder, span,
                   slice_between(start, cell_walk_to(&walk, found.data + found.size)));
        if (by_shape)
            found = next_uuid(&batch->search);
        else if (!next_match(finder, column, &found, error))
            return false;
    }
    return true;
}

/* ---- Rows ---- */

static bool take_cells(struct finder *finder, rekey_error *error) {
    const struct plan *plan = finder->batch->plan;
    for (const struct planned_column *column = plan->changed;
         !finder->cause && column < plan->changed + plan->changed_count; column++) {
        struct slice cell = cursor_cell(&finder->cursor, column->number);
        if (take_plain_number(finder, column, cell))
            continue;
        if (!column->id)
            remove_bytes(finder, cell);
        else if (!(column->id->pattern ? take_matches(finder, column, cell, error)
                                       : take_whole_cell(finder, column, cell, error)))
            return false;
    }
    return true;
}

static void forget_latest(struct finder *finder) {
    memset(finder->latest, 0, finder->batch->plan->ids->count * sizeof *finder->latest);
}

static bool take_row(struct finder *finder, rekey_error *error) {
    struct batch *batch = finder->batch;
    const struct cursor *cursor = &finder->cursor;
    size_t spans_size = batch->spans.bytes.size;
    finder->cause = NULL;
    if (!triage_take(&batch->triage, cursor, error) ||
        (cursor->kind == ROW_DATA && !take_cells(finder, error)))
        return false;
    if (finder->cause) {
        triage_reject(&batch->triage, cursor->chunk, cursor->row, finder->cause);
        batch->spans.bytes.size = spans_size;
        forget_latest(finder);
    }
    if (finder->cause || cursor->kind > ROW_HEADER)
        remove_bytes(finder, cursor_bytes(cursor));
    return true;
}

HOT_LOOP bool batch_find(struct batch *batch, const struct plan *plan,
                         const struct csv_chunk *chunk, rekey_error *error) {
    batch->plan = plan;
    batch->chunk = chunk;
    batch->any_must_exist = false;
    batch->decoder.quoting = batch->scope_decoder.quoting = plan->layout->quoting;
    triage_clear(&batch->triage);
    vector_clear(&batch->spans);
    arena_free(&batch->text);
    if (!vector_reserve(&batch->spans, chunk->row_count * plan->changed_count))
        return FAIL_MEMORY(error);

    struct finder finder; /* not zeroed: the cursor is large */
    finder.batch = batch;
    forget_latest(&finder);
    memset(finder.latest_numbers, 0, plan->ids->count * sizeof *finder.latest_numbers);
    cursor_start(&finder.cursor, plan->layout, chunk,
                 plan->changed[plan->changed_count - 1].number + 1);
    while (cursor_next(&finder.cursor))
        if (!take_row(&finder, error))
            return false;
    return vector_check(&batch->spans, error) && arena_check(&batch->text, error) &&
           triage_check(&batch->triage, error);
}
