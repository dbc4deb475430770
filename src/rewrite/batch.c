#include "rewrite/batch.h"

#include "base/text.h"
#include "csv/cursor.h"

enum {
    NO_MAPPING = UINT16_MAX
};

/* Replaces some of the chunk's bytes with a UUID, or with nothing. */
struct edit {
    uint32_t start, end;
    uint32_t mapping;  /* within its column */
    uint16_t id_index; /* or NO_MAPPING */
    bool in_quotes;
};

struct filling {
    struct batch *batch;
    const struct plan *plan;
    struct edit *next_edit;
    struct cursor cursor;
};

static void add_edit(struct filling *filling, struct slice bytes, struct edit edit) {
    edit.start = (uint32_t)(bytes.data - filling->cursor.chunk->bytes.data);
    edit.end = edit.start + (uint32_t)bytes.size;
    *filling->next_edit++ = edit;
}

static void remove_bytes(struct filling *filling, struct slice bytes) {
    add_edit(filling, bytes, (struct edit){.id_index = NO_MAPPING});
}

static void reject_row(struct filling *filling) {
    const struct cursor *cursor = &filling->cursor;
    bad_rows_add(&filling->batch->bad_rows, cursor_line(cursor), cursor_bytes(cursor));
    remove_bytes(filling, cursor_bytes(cursor));
    filling->batch->rows.rejected++;
}

static bool judge_cell(struct filling *filling, const struct planned_column *planned,
                       rekey_error *error) {
    struct batch *batch = filling->batch;
    struct batch_column *column = &batch->columns[planned->id_index];
    struct slice cell = cursor_cell(&filling->cursor, planned->number), text;
    if (column->listed && slice_equal(cell, column->cell))
        return true;
    if (!cell_decode(&batch->decoder, cell, &text, error))
        return false;
    column->cell = cell;
    column->listed = false;
    column->verdict = id_from_cell(planned->kind, text, &column->id);

    if (column->verdict > ID_MISSING) {
        struct buffer *reason = &batch->bad_rows.reasons;
        buffer_printf(reason, "%s ",
                      shown(slice_of(filling->plan->ids->names[planned->id_index])).text);
        id_explain(planned->kind, text, column->verdict, reason);
        if (cursor_is_on_last_row(&filling->cursor))
            buffer_printf(reason, "; if this last row is a footer, add --skip-footer 1 instead");
    } else if (text.data == batch->decoder.text.data) {
        /* Room for all at once, so that earlier IDs never move. */
        if (!batch->decoded.size &&
            !buffer_reserve(&batch->decoded, filling->cursor.chunk->bytes.size))
            return FAIL_MEMORY(error);
        const char *kept = batch->decoded.data + batch->decoded.size;
        buffer_append_slice(&batch->decoded, column->id);
        column->id.data = kept;
    }
    return true;
}

static void edit_cell(struct filling *filling, const struct planned_column *planned) {
    struct slice cell = cursor_cell(&filling->cursor, planned->number);
    if (!planned->kind) {
        remove_bytes(filling, cell);
        return;
    }
    struct batch_column *column = &filling->batch->columns[planned->id_index];
    if (column->verdict == ID_MISSING) {
        column->counts.missing++;
        return;
    }
    if (!column->listed)
        batch_mappings(filling->batch)[column->first_mapping + column->mapping_count++] =
            mapping_of(planned->kind, column->id);
    column->listed = true;
    column->counts.translated++;
    add_edit(filling, cell,
             (struct edit){.mapping = (uint32_t)column->mapping_count - 1,
                           .id_index = (uint16_t)planned->id_index,
                           .in_quotes = cell_is_quoted(cell)});
}

/* Every ID is judged before any is listed, so that nothing is created from a rejected row. */
static bool take_data_row(struct filling *filling, rekey_error *error) {
    const struct planned_column *first = filling->plan->changed;
    const struct planned_column *end = first + filling->plan->changed_count;
    for (const struct planned_column *planned = first; planned < end; planned++) {
        if (!planned->kind)
            continue;
        if (!judge_cell(filling, planned, error))
            return false;
        if (filling->batch->columns[planned->id_index].verdict > ID_MISSING) {
            reject_row(filling);
            return true;
        }
    }
    for (const struct planned_column *planned = first; planned < end; planned++)
        edit_cell(filling, planned);
    filling->batch->rows.written++;
    return true;
}

static bool take_row(struct filling *filling, rekey_error *error) {
    const struct cursor *cursor = &filling->cursor;
    filling->batch->rows.read += cursor->kind != ROW_HEADER;
    if (cursor->kind == ROW_DATA)
        return take_data_row(filling, error);
    if (!cursor_check_columns(cursor, error))
        return false;
    if (cursor->kind == ROW_SKIPPED) {
        remove_bytes(filling, cursor_bytes(cursor));
        filling->batch->rows.skipped++;
    } else if (row_is_bad(cursor->kind)) {
        cursor_explain(cursor, &filling->batch->bad_rows.reasons);
        reject_row(filling);
    }
    return true;
}

static bool make_room(struct batch *batch, const struct plan *plan, size_t rows) {
    batch->rows = (struct row_counts){0};
    bad_rows_clear(&batch->bad_rows);
    buffer_clear(&batch->mappings);
    buffer_clear(&batch->edits);
    buffer_clear(&batch->decoded);
    for (size_t i = 0; i < plan->ids->count; i++)
        batch->columns[i] = (struct batch_column){.first_mapping = i * rows};
    return buffer_reserve(&batch->mappings, rows * plan->ids->count * sizeof(struct mapping)) &&
           buffer_reserve(&batch->edits, rows * plan->changed_count * sizeof(struct edit));
}

/* Each column was given room for an ID in every row. */
static void close_gaps(struct batch *batch, size_t column_count) {
    size_t count = 0;
    for (struct batch_column *column = batch->columns; column_count--; column++) {
        memmove(batch_mappings(batch) + count, batch_mappings(batch) + column->first_mapping,
                column->mapping_count * sizeof(struct mapping));
        column->first_mapping = count;
        count += column->mapping_count;
    }
    batch->mappings.size = count * sizeof(struct mapping);
}

bool batch_fill(struct batch *batch, const struct plan *plan, const struct reader *reader,
                const struct csv_chunk *chunk, rekey_error *error) {
    if (!make_room(batch, plan, chunk->row_count))
        return FAIL_MEMORY(error);
    struct filling filling; /* not zeroed: the cursor is large */
    filling.batch = batch;
    filling.plan = plan;
    filling.next_edit = (struct edit *)batch->edits.data;
    cursor_start(&filling.cursor, reader, chunk, plan->changed[plan->changed_count - 1].number + 1);
    while (cursor_next(&filling.cursor))
        if (!take_row(&filling, error))
            return false;
    batch->edits.size = (size_t)((char *)filling.next_edit - batch->edits.data);
    close_gaps(batch, plan->ids->count);
    return true;
}

static const struct mapping *mapping_for(const struct batch *batch, const struct edit *edit) {
    return batch_mappings(batch) + batch->columns[edit->id_index].first_mapping + edit->mapping;
}

void batch_splice(const struct batch *batch, const struct csv_chunk *chunk, struct buffer *output) {
    const struct edit *edits = (const struct edit *)batch->edits.data;
    size_t edit_count = batch->edits.size / sizeof *edits;
    if (!buffer_reserve(output, chunk->bytes.size + edit_count * (UUID_TEXT_SIZE + 2)))
        return;

    /* Where each column's latest UUID was written out, for a repeat to copy. */
    struct {
        const struct mapping *mapping;
        const char *text;
    } latest[ID_COLUMNS_MAX] = {0};
    const char *bytes = chunk->bytes.data;
    char *next = output->data + output->size;
    uint32_t copied = 0;
    for (const struct edit *edit = edits; edit < edits + edit_count; copied = edit++->end) {
        next = mempcpy(next, bytes + copied, edit->start - copied);
        if (edit->id_index == NO_MAPPING)
            continue;
        const struct mapping *mapping = mapping_for(batch, edit);
        *next = '"';
        next += edit->in_quotes;
        if (latest[edit->id_index].mapping == mapping)
            memcpy(next, latest[edit->id_index].text, UUID_TEXT_SIZE);
        else
            uuid_write_text(&mapping->uuid, next);
        latest[edit->id_index].mapping = mapping;
        latest[edit->id_index].text = next;
        next[UUID_TEXT_SIZE] = '"';
        next += UUID_TEXT_SIZE + edit->in_quotes;
    }
    next = mempcpy(next, bytes + copied, chunk->bytes.size - copied);
    output->size = (size_t)(next - output->data);
}

void batch_trace(const struct batch *batch, const struct csv_chunk *chunk, struct buffer *rows,
                 struct buffer *unsettled) {
    const struct edit *edits = (const struct edit *)batch->edits.data;
    size_t next = 0, edit_count = batch->edits.size / sizeof *edits;
    const struct csv_row *row = csv_chunk_rows(chunk), *end = row + chunk->row_count;
    for (; row < end; row++) {
        struct spliced_row spliced = {chunk->first_line + row->line, row[1].start - row->start};
        for (; next < edit_count && edits[next].start < row[1].start; next++) {
            const struct edit *edit = &edits[next];
            spliced.size -= edit->end - edit->start;
            if (edit->id_index == NO_MAPPING)
                continue;
            spliced.size += edit->in_quotes ? UUID_TEXT_SIZE + 2 : UUID_TEXT_SIZE;
            struct unsettled_cell cell = {spliced.line, edit->id_index, mapping_for(batch, edit)};
            if (!mapping_settled(cell.mapping))
                buffer_append(unsettled, &cell, sizeof cell);
        }
        if (spliced.size)
            buffer_append(rows, &spliced, sizeof spliced);
    }
}

void batch_free(struct batch *batch) {
    bad_rows_free(&batch->bad_rows);
    buffer_free(&batch->mappings);
    buffer_free(&batch->edits);
    buffer_free(&batch->decoded);
    cell_decoder_free(&batch->decoder);
}
