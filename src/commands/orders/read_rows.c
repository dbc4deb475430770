/* Judges each row, and makes an entry of it. */
#include "commands/orders/loading.h"

#include "base/text.h"
#include "base/uuid.h"
#include "commands/orders/cell_guesses.h"
#include "commands/overruled.h"
#include "commands/translate/set_aside.h"
#include "csv/cursor.h"
#include "ids/rules.h"
#include "run/pipeline.h"

/* As given to reader_survey(). */
enum wanted_column {
    WANTED_USER,
    WANTED_ORDER,
    WANTED_TIME, /* the first of them */
    WANTED_MAX = WANTED_TIME + TIME_COLUMNS_MAX
};

enum {
    NOTES_PER_ROW = 8 /* an entry's own bytes, in the pipeline's measure */
};

/* One input file. */
struct source {
    struct loading *loading;
    struct open_file *open;
    size_t index;
    const struct layout *layout;
    const struct columns *columns;
    struct doubts doubts;
};

/* One chunk's entries. */
struct scratch {
    uint64_t offset; /* of the chunk in the copy of the inputs */
    struct buffer records;
    struct triage triage;
    uint64_t repeated_times;
    struct doubt_notes notes;

    /* The current row. */
    struct cell_decoder decoder;
    struct buffer cells, row;
    struct slice wanted[WANTED_MAX];
    rekey_uuid spellings[WANTED_ORDER + 1];
    struct cell_guesses guesses;
};

struct row_reader {
    const struct source *source;
    const struct load_request *request;
    struct scratch *scratch;
    const char *cause; /* once the row is bad */
    struct cursor cursor;
};

static void free_scratch(void *space) {
    struct scratch *scratch = space;
    triage_free(&scratch->triage);
    doubt_notes_free(&scratch->notes);
    cell_decoder_free(&scratch->decoder);
    cell_guesses_free(&scratch->guesses);
    buffer_free(&scratch->records);
    buffer_free(&scratch->cells);
    buffer_free(&scratch->row);
}

/* ---- Cells ---- */

static size_t wanted_count(const struct load_request *request) {
    return request->of_orders ? WANTED_TIME + request->time_columns.count : WANTED_USER + 1;
}

/* A row's first fault is its reason. Gives where to explain this one, or NULL for a later fault. */
static struct buffer *add_fault(struct row_reader *self, size_t column, const char *cause) {
    struct buffer *reason = &self->scratch->triage.reasons;
    if (self->cause)
        return NULL;
    self->cause = cause;
    buffer_printf(reason, "%s ", shown(column_name(self->source->columns, column)).text);
    return reason;
}

static void find_fault(struct row_reader *self, size_t column, struct slice cell, const char *cause,
                       const char *fault) {
    struct buffer *reason = add_fault(self, column, cause);
    if (reason)
        buffer_printf(reason, "%s %s", quoted(cell).text, fault);
}

/* Fills `cells`, and points `wanted` into it. */
static bool decode_cells(struct row_reader *self, rekey_error *error) {
    struct scratch *scratch = self->scratch;
    const struct layout *layout = self->source->layout;
    buffer_clear(&scratch->cells);
    /* Decoding only shrinks cells, so with this much room none will move. */
    if (!buffer_reserve(&scratch->cells, cursor_bytes(&self->cursor).size + 1))
        return FAIL_MEMORY(error);
    bool all_utf8 = text_is_utf8(cursor_bytes(&self->cursor));
    for (size_t column = 0; column < layout->header.column_count; column++) {
        struct slice text;
        if (!cell_decode(&scratch->decoder, cursor_cell(&self->cursor, column), &text, error))
            return false;
        if (!all_utf8 && !text_is_utf8(text))
            find_fault(self, column, text, "not UTF-8",
                       "is not UTF-8 (name the file's encoding, as in --encoding windows-1252)");
        for (size_t i = 0; i < wanted_count(self->request); i++)
            if (column == layout->wanted.items[i])
                scratch->wanted[i] =
                    (struct slice){scratch->cells.data + scratch->cells.size, text.size};
        buffer_append_slice(&scratch->cells, text);
        buffer_append_slice(&scratch->cells, SLICE(CELL_END));
    }
    return true;
}

/* Where UUIDs are expected, the integer rule tells which cells translate took for missing. */
static const struct kind RAW_IDS = {.rule = REKEY_TEXT}, TRANSLATED_IDS = {.rule = REKEY_INTEGER};

static enum id_verdict id_from(const struct load_request *request, struct slice cell,
                               rekey_uuid *room, struct slice *id) {
    *id = id_in_key(slice_trim(cell), room);
    if (id->data == room->text)
        return ID_GOOD;
    if (request->raw_ids)
        return id_from_cell(&RAW_IDS, cell, id);
    return id_from_cell(&TRANSLATED_IDS, cell, id) == ID_MISSING ? ID_MISSING : ID_NOT_INTEGER;
}

/* Empty if the ID is missing or bad. */
static struct slice judge_id(struct row_reader *self, enum wanted_column wanted, bool required) {
    size_t column = self->source->layout->wanted.items[wanted];
    struct slice cell = self->scratch->wanted[wanted], id;
    enum id_verdict verdict = id_from(self->request, cell, &self->scratch->spellings[wanted], &id);
    if (verdict == ID_GOOD)
        return id;
    if (verdict == ID_MISSING) {
        if (required)
            find_fault(self, column, cell, "missing ID",
                       "is no ID, and every row needs one (fill it in)");
    } else if (!self->request->raw_ids) {
        find_fault(self, column, cell, "not a UUID",
                   "is not a UUID (translate the file first, or add --raw-ids)");
    } else {
        struct buffer *reason = add_fault(self, column, id_cause(verdict));
        if (reason)
            id_explain(&RAW_IDS, cell, verdict, reason);
    }
    return SLICE("");
}

static int64_t judge_time(struct row_reader *self) {
    const struct loading *loading = self->source->loading;
    struct joined_time joined; /* not zeroed, for speed */
    joined.size = 0;
    for (size_t i = WANTED_TIME; i < wanted_count(self->request); i++)
        joined_time_add(&joined, self->scratch->wanted[i]);
    if (!joined.size)
        return NO_TIME;
    struct slice text = {joined.text, joined.size};
    size_t column = self->source->layout->wanted.items[WANTED_TIME];
    int64_t moment = NO_TIME;
    enum time_verdict verdict = time_from_text(&loading->times, text, &moment);
    self->scratch->repeated_times += verdict == TIME_REPEATED;
    if (verdict > TIME_REPEATED)
        find_fault(self, column, text, "bad time", time_explain(&loading->times, verdict));
    else if (moment > loading->latest_time)
        find_fault(self, column, text, "time in the future",
                   "is more than a year ahead (mend it, or check --time-format)");
    return moment;
}

/* ---- Rows ---- */

static void add_entry(struct row_reader *self, struct entry entry) {
    entry.position = position_of(self->source->index, cursor_line(&self->cursor));
    entry_append(&self->scratch->records, loading_key(self->source->loading), &entry);
}

static struct row_place place_of(const struct source *source, const struct scratch *scratch,
                                 const struct csv_chunk *chunk, uint64_t line, struct slice bytes) {
    return (struct row_place){position_of(source->index, line),
                              scratch->offset + (size_t)(bytes.data - chunk->bytes.data),
                              bytes.size};
}

static bool take_data_row(struct row_reader *self, rekey_error *error) {
    struct scratch *scratch = self->scratch;
    const struct cursor *cursor = &self->cursor;
    self->cause = NULL;
    if (!decode_cells(self, error))
        return false;
    bool of_orders = self->request->of_orders;
    struct entry entry = {.user = judge_id(self, WANTED_USER, !of_orders)};
    if (of_orders) {
        entry.order = judge_id(self, WANTED_ORDER, true);
        entry.facts.time = judge_time(self);
    }
    if (self->cause) {
        triage_reject(&scratch->triage, cursor->chunk, cursor->row, self->cause);
        if (entry.order.size)
            add_entry(self, (struct entry){.order = entry.order, .facts.state = ENTRY_BAD});
        return true;
    }
    size_t size = self->source->columns->row_overhead + scratch->cells.size;
    /* A row that can never be stored would only weigh on the sorters. */
    struct packed_row row = {
        place_of(self->source, scratch, cursor->chunk, cursor_line(cursor), cursor_bytes(cursor)),
        size <= ITEM_MAX_BYTES ? buffer_slice(&scratch->cells) : SLICE("")};
    buffer_clear(&scratch->row);
    packed_row_append(&scratch->row, row);
    entry.facts.size = (uint32_t)size;
    entry.rows = buffer_slice(&scratch->row);
    add_entry(self, entry);
    return buffer_check(&scratch->row, error);
}

/* A broken row's order must not be loaded without it. So this suspects whatever could be the
 * order's ID: any UUID, or any raw ID that could be in that column. */
static bool suspect_orders(struct row_reader *self, rekey_error *error) {
    const struct layout *layout = self->source->layout;
    struct cell_guesses *guesses = &self->scratch->guesses;
    if (!cell_guesses_make(guesses, cursor_bytes(&self->cursor),
                           (struct row_shape){layout->header.delimiter, layout->quoting,
                                              layout->header.column_count},
                           error))
        return false;
    for (size_t i = 0; i < vector_count(&guesses->all); i++) {
        const struct cell_guess *guess = &guesses->all.items[i];
        struct entry entry = {.facts.state = ENTRY_SUSPECT};
        rekey_uuid room;
        if ((!self->request->raw_ids ||
             cell_may_be_in(guess, layout->wanted.items[WANTED_ORDER])) &&
            id_from(self->request, guess->text, &room, &entry.order) == ID_GOOD)
            add_entry(self, entry);
    }
    return true;
}

static bool take_row(struct row_reader *self, rekey_error *error) {
    enum row_kind kind = self->cursor.kind;
    if (!triage_take(&self->scratch->triage, &self->cursor, error))
        return false;
    if (kind == ROW_DATA)
        return take_data_row(self, error);
    return !row_is_bad(kind) || !self->request->of_orders || suspect_orders(self, error);
}

/* ---- Stages ---- */

static bool inspect_chunk(void *context, void *space, const struct csv_chunk *chunk,
                          rekey_error *error) {
    return doubts_inspect(&((struct source *)context)->doubts, &((struct scratch *)space)->notes,
                          chunk, NULL, error);
}

static bool copy_chunk(void *context, void *space, const struct csv_chunk *chunk,
                       rekey_error *error) {
    struct source *source = context;
    struct spool *copy = &source->loading->inputs;
    struct scratch *scratch = space;
    scratch->offset = spool_size(copy);
    return doubts_admit(&source->doubts, &scratch->notes, error) &&
           spool_append(copy, buffer_slice(&chunk->bytes), error);
}

static bool make_entries(void *context, void *space, const struct csv_chunk *chunk,
                         rekey_error *error) {
    struct scratch *scratch = space;
    struct row_reader self; /* its cursor is too large to zero for every chunk */
    self.source = context;
    self.request = self.source->loading->request;
    self.scratch = scratch;
    scratch->repeated_times = 0;
    scratch->decoder.quoting = self.source->layout->quoting;
    triage_clear(&scratch->triage);
    buffer_clear(&scratch->records);
    cursor_start(&self.cursor, self.source->layout, chunk, CSV_MAX_COLUMNS);
    while (cursor_next(&self.cursor))
        if (!take_row(&self, error))
            return false;
    return triage_check(&scratch->triage, error) && buffer_check(&scratch->records, error);
}

static bool refuse_bad_rows(const struct source *source, const struct scratch *scratch,
                            const struct csv_chunk *chunk, rekey_error *error) {
    const struct triage *triage = &scratch->triage;
    for (size_t i = 0; i < vector_count(&triage->bad_rows); i++) {
        const struct bad_row *row = &triage->bad_rows.items[i];
        /* A rejected order is counted when its rows are joined. */
        source->loading->results[RESULT_REJECTED] += !source->loading->request->of_orders;
        if (!loading_refuse_row(source->loading,
                                place_of(source, scratch, chunk, row->line, row->bytes),
                                (struct refusal){row->cause, triage_reason(triage, row)}, error))
            return false;
    }
    return true;
}

static bool sort_entries(void *context, void *space, const struct csv_chunk *chunk,
                         rekey_error *error) {
    const struct source *source = context;
    struct loading *loading = source->loading;
    const struct rejects *rejects = &source->open->rejects;
    struct scratch *scratch = space;
    source->open->file->rows.read += scratch->triage.counts.read;
    source->open->file->rows.skipped += scratch->triage.counts.skipped;
    loading->repeated_times += scratch->repeated_times;
    if (!refuse_bad_rows(source, scratch, chunk, error))
        return false;
    for (struct slice rest = buffer_slice(&scratch->records);
         rest.size && !rejects_are_too_many(rejects); loading->row_count++) {
        const char *start = rest.data;
        entry_take(&rest, loading_key(loading));
        if (!sorter_add(loading->rows, slice_between(start, rest.data), error))
            return false;
    }
    return !(chunk->last || rejects_are_enough(rejects)) ||
           rejects_judge(rejects, chunk->last, error);
}

/* ---- The header ---- */

static bool survey(const struct source *source, struct columns *columns, rekey_error *error) {
    const struct load_request *request = source->loading->request;
    struct reader *reader = source->open->reader;
    const char *wanted[WANTED_MAX] = {request->user_column, request->order_column};
    for (size_t i = WANTED_TIME; i < wanted_count(request); i++)
        wanted[i] = request->time_columns.items[i - WANTED_TIME];
    const char *const in_a_user[] = {"pk", "sk", ORDERS_COUNT, MOVES_COUNT, NULL},
                      *const in_a_row[] = {NULL};
    if (!reader_survey(reader, (struct words){wanted, wanted_count(request)}, error) ||
        !columns_name(columns, reader, request->of_orders ? in_a_row : in_a_user, error))
        return false;
    const size_t *found = source->layout->wanted.items;
    for (size_t i = WANTED_TIME; i < wanted_count(request); i++)
        columns_add_time(columns, found[i], &source->loading->times);
    return !request->of_orders || found[WANTED_USER] != found[WANTED_ORDER] ||
           FAIL_AS(error, REKEY_USAGE, "%s: --user and --order name the same column",
                   reader_name(reader));
}

/* Thousands of parts mostly have one header between them. Consumes `columns`. */
static bool share_columns(struct source *source, struct columns *columns, rekey_error *error) {
    struct loading *loading = source->loading;
    size_t index = 0, count = vector_count(&loading->headers);
    while (index < count && !columns_equal(&loading->headers.items[index], columns))
        index++;
    if (index == count && vector_reserve(&loading->headers, 1))
        vector_push(&loading->headers, *columns);
    else
        columns_free(columns);
    if (index == vector_count(&loading->headers))
        return FAIL_MEMORY(error);
    loading->inputs_seen[source->index] =
        (struct input_seen){index, set_aside_header_digest(&source->layout->header)};
    source->columns = &loading->headers.items[index];
    return true;
}

bool loading_read_rows(void *context, struct open_file *open, rekey_error *error) {
    struct loading *loading = context;
    struct source source = {loading, open, (size_t)(open->file - loading->files.begin),
                            .layout = reader_layout(open->reader)};
    struct pipeline_stages stages = {.inspect = inspect_chunk,
                                     .admit = copy_chunk,
                                     .transform = make_entries,
                                     .emit = sort_entries,
                                     .scratch_size = sizeof(struct scratch),
                                     .free_scratch = free_scratch,
                                     .cells_per_row = NOTES_PER_ROW};
    struct columns columns = {0};
    if (!survey(&source, &columns, error)) {
        columns_free(&columns);
        return false;
    }
    struct subject subject = {source.layout, size_min(wanted_count(loading->request), WANTED_TIME),
                              .allowed = open->file->options->allowed};
    bool ok = share_columns(&source, &columns, error) &&
              doubts_start(&source.doubts, subject, open->reader, error) &&
              pipeline_run(open->pool, open->reader, &stages, &source, error) &&
              reader_check_unchanged(open->reader, error);
    return doubts_finish(&source.doubts, loading->run, ok, error);
}
