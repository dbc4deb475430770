/* Judges each row, and makes an entry of it. */
#include "commands/orders/loading.h"

#include "base/text.h"
#include "base/uuid.h"
#include "csv/cursor.h"
#include "ids/rules.h"
#include "run/pipeline.h"

/* As given to reader_survey(). */
enum wanted_column {
    WANTED_USER,
    WANTED_ORDER,
    WANTED_TIME
};

enum {
    NOTES_PER_ROW = 8 /* an entry's own bytes, in the pipeline's measure */
};

/* One chunk's entries. */
struct scratch {
    uint64_t offset; /* of the chunk in the copy of the input */
    struct buffer records;
    struct triage triage; /* counts the rows; the bad ones go on as entries */
    uint64_t repeated_times;

    /* The current row. */
    struct cell_decoder decoder;
    struct buffer cells, reason, row;
    struct slice wanted[WANTED_TIME + 1];
    rekey_uuid spellings[WANTED_ORDER + 1];
};

struct intake {
    const struct loading *loading;
    const struct load_request *request;
    struct scratch *scratch;
    struct cursor cursor;
};

static void free_scratch(void *space) {
    struct scratch *scratch = space;
    triage_free(&scratch->triage);
    cell_decoder_free(&scratch->decoder);
    buffer_free(&scratch->records);
    buffer_free(&scratch->cells);
    buffer_free(&scratch->reason);
    buffer_free(&scratch->row);
}

/* ---- Cells ---- */

static size_t wanted_count(const struct load_request *request) {
    return request->of_orders ? WANTED_TIME + 1 : WANTED_USER + 1;
}

/* A row's first fault is its reason. Gives where to explain this one, or NULL for a later fault. */
static struct buffer *blame(struct intake *intake, size_t column) {
    struct buffer *reason = &intake->scratch->reason;
    if (reason->size)
        return NULL;
    buffer_printf(reason, "%s ", shown(column_name(&intake->loading->columns, column)).text);
    return reason;
}

static void find_fault(struct intake *intake, size_t column, struct slice cell, const char *fault) {
    struct buffer *reason = blame(intake, column);
    if (reason)
        buffer_printf(reason, "%s %s", quoted(cell).text, fault);
}

/* Fills `cells`, and points `wanted` into it. */
static bool decode_cells(struct intake *intake, rekey_error *error) {
    struct scratch *scratch = intake->scratch;
    const struct reader *reader = intake->loading->open->reader;
    buffer_clear(&scratch->cells);
    /* Decoding only shrinks cells, so with this much room none will move. */
    if (!buffer_reserve(&scratch->cells, cursor_bytes(&intake->cursor).size + 1))
        return FAIL_MEMORY(error);
    bool all_utf8 = text_is_utf8(cursor_bytes(&intake->cursor));
    for (size_t column = 0; column < reader_layout(reader)->header.column_count; column++) {
        struct slice text;
        if (!cell_decode(&scratch->decoder, cursor_cell(&intake->cursor, column), &text, error))
            return false;
        if (!all_utf8 && !text_is_utf8(text))
            find_fault(intake, column, text,
                       "is not UTF-8 (name the file's encoding, as in --encoding windows-1252)");
        for (size_t i = 0; i < wanted_count(intake->request); i++)
            if (column == reader_layout(reader)->wanted.items[i])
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
static struct slice judge_id(struct intake *intake, enum wanted_column wanted, bool required) {
    size_t column = reader_layout(intake->loading->open->reader)->wanted.items[wanted];
    struct slice cell = intake->scratch->wanted[wanted], id;
    enum id_verdict verdict =
        id_from(intake->request, cell, &intake->scratch->spellings[wanted], &id);
    if (verdict == ID_GOOD)
        return id;
    if (verdict == ID_MISSING) {
        if (required)
            find_fault(intake, column, cell, "is no ID, and every row needs one (fill it in)");
    } else if (!intake->request->raw_ids) {
        find_fault(intake, column, cell,
                   "is not a UUID (translate the file first, or add --raw-ids)");
    } else {
        struct buffer *reason = blame(intake, column);
        if (reason)
            id_explain(&RAW_IDS, cell, verdict, reason);
    }
    return SLICE("");
}

static int64_t judge_time(struct intake *intake) {
    const struct time_rules *rules = &intake->loading->loader->times;
    struct slice cell = slice_trim(intake->scratch->wanted[WANTED_TIME]);
    int64_t moment = NO_TIME;
    enum time_verdict verdict =
        is_missing_word(cell) ? TIME_GOOD : time_from_text(rules, cell, &moment);
    intake->scratch->repeated_times += verdict == TIME_REPEATED;
    if (verdict > TIME_REPEATED)
        find_fault(intake, reader_layout(intake->loading->open->reader)->wanted.items[WANTED_TIME],
                   cell, time_explain(rules, verdict));
    return moment;
}

/* ---- Rows ---- */

static void add_row(struct intake *intake, struct entry entry, struct slice text) {
    struct scratch *scratch = intake->scratch;
    const struct cursor *cursor = &intake->cursor;
    struct row_place place = {cursor_line(cursor), scratch->offset + cursor->row->start,
                              cursor_bytes(cursor).size};
    scratch->row.size = 0; /* a lack of memory stays on record */
    row_append(&scratch->row, (struct row){place, text});
    entry.line = place.line;
    entry.rows = buffer_slice(&scratch->row);
    entry_append(&scratch->records, loading_key(intake->loading), &entry);
}

static void add_bad_row(struct intake *intake, struct slice order) {
    struct buffer *reason = &intake->scratch->reason;
    add_row(intake, (struct entry){.order = order, .facts.state = ENTRY_BAD}, buffer_slice(reason));
    reason->size = 0;
}

static bool take_data_row(struct intake *intake, rekey_error *error) {
    struct scratch *scratch = intake->scratch;
    if (!decode_cells(intake, error))
        return false;
    bool of_orders = intake->request->of_orders;
    struct entry entry = {.user = judge_id(intake, WANTED_USER, !of_orders)};
    if (of_orders) {
        entry.order = judge_id(intake, WANTED_ORDER, true);
        entry.facts.time = judge_time(intake);
    }
    size_t size = intake->loading->columns.row_overhead + scratch->cells.size;
    entry.facts.size = (uint32_t)size;
    if (scratch->reason.size)
        add_bad_row(intake, entry.order);
    else /* A row that can never be stored would only weigh on the sorters. */
        add_row(intake, entry, size <= ITEM_MAX_BYTES ? buffer_slice(&scratch->cells) : SLICE(""));
    return true;
}

/* A broken row's cells cannot be told apart, yet its order must not be loaded without it. So this
 * suspects whatever could be the order's ID: any UUID, or the raw IDs from the order's column as
 * counted from the left to the same column as counted from the right. */
static void suspect_orders(struct intake *intake) {
    const struct reader *reader = intake->loading->open->reader;
    struct slice rest = csv_row_text(intake->cursor.chunk, intake->cursor.row);
    ptrdiff_t surplus = 1 - (ptrdiff_t)reader_layout(reader)->header.column_count;
    for (size_t i = 0; i < rest.size; i++)
        surplus += rest.data[i] == reader_layout(reader)->header.delimiter;

    ptrdiff_t shift = -(ptrdiff_t)reader_layout(reader)->wanted.items[WANTED_ORDER];
    for (size_t pieces = 0; rest.size && pieces < CSV_MAX_COLUMNS; pieces++, shift++) {
        const char *end = memchr(rest.data, reader_layout(reader)->header.delimiter, rest.size);
        struct slice piece = end ? slice_between(rest.data, end) : rest;
        rest = slice_from(rest, size_min(piece.size + 1, rest.size));
        bool in_reach =
            surplus < 0 ? shift >= surplus && shift <= 0 : shift >= 0 && shift <= surplus;
        struct entry entry = {.line = cursor_line(&intake->cursor), .facts.state = ENTRY_SUSPECT};
        rekey_uuid room;
        if ((in_reach || !intake->request->raw_ids) &&
            id_from(intake->request, cell_content(piece), &room, &entry.order) == ID_GOOD)
            entry_append(&intake->scratch->records, BY_ORDER, &entry);
    }
}

static bool take_row(struct intake *intake, rekey_error *error) {
    enum row_kind kind = intake->cursor.kind;
    struct triage *triage = &intake->scratch->triage;
    if (!triage_take(triage, &intake->cursor, error))
        return false;
    if (!row_is_bad(kind))
        return kind != ROW_DATA || take_data_row(intake, error);
    if (!triage_check(triage, error))
        return false;
    buffer_append_slice(
        &intake->scratch->reason,
        triage_reason(triage, &triage->bad_rows.items[vector_count(&triage->bad_rows) - 1]));
    add_bad_row(intake, SLICE(""));
    if (intake->request->of_orders)
        suspect_orders(intake);
    return true;
}

/* ---- Stages ---- */

static bool copy_chunk(void *context, void *space, const struct csv_chunk *chunk,
                       rekey_error *error) {
    struct loading *loading = context;
    struct scratch *scratch = space;
    scratch->offset = spool_size(&loading->input);
    return spool_append(&loading->input, buffer_slice(&chunk->bytes), error);
}

static bool make_entries(void *context, void *space, const struct csv_chunk *chunk,
                         rekey_error *error) {
    struct scratch *scratch = space;
    struct intake intake; /* its cursor is too large to zero for every chunk */
    intake.loading = context;
    intake.request = intake.loading->loader->request;
    intake.scratch = scratch;
    scratch->repeated_times = 0;
    triage_clear(&scratch->triage);
    buffer_clear(&scratch->records);
    cursor_start(&intake.cursor, reader_layout(intake.loading->open->reader), chunk,
                 CSV_MAX_COLUMNS);
    while (cursor_next(&intake.cursor))
        if (!take_row(&intake, error))
            return false;
    return buffer_check(&scratch->reason, error) && buffer_check(&scratch->row, error) &&
           buffer_check(&scratch->records, error);
}

static bool refuse_bad_row(struct loading *loading, const struct entry *entry, rekey_error *error) {
    /* A rejected order is counted when its rows are joined. */
    if (!loading->loader->request->of_orders)
        loading->loader->fates[FATE_REJECTED]++;
    return loading_refuse(loading, entry->rows, row_first(entry->rows).text, error);
}

static bool sort_entries(void *context, void *space, const struct csv_chunk *chunk,
                         rekey_error *error) {
    struct loading *loading = context;
    struct scratch *scratch = space;
    struct row_counts *rows = &loading->open->file->rows;
    rows->read += scratch->triage.counts.read;
    rows->skipped += scratch->triage.counts.skipped;
    loading->loader->repeated_times += scratch->repeated_times;
    for (struct slice rest = buffer_slice(&scratch->records); rest.size;) {
        const char *start = rest.data;
        struct entry entry = entry_take(&rest, loading_key(loading));
        if (entry.facts.state == ENTRY_BAD && !refuse_bad_row(loading, &entry, error))
            return false;
        bool of_use =
            (entry.user.size || entry.order.size) && !rejects_are_too_many(&loading->open->rejects);
        if (of_use && !sorter_add(loading->rows, slice_between(start, rest.data), error))
            return false;
    }
    return !(chunk->last || rejects_are_enough(&loading->open->rejects)) ||
           rejects_judge(&loading->open->rejects, chunk->last, error);
}

static bool survey(struct loading *loading, rekey_error *error) {
    const struct load_request *request = loading->loader->request;
    struct reader *reader = loading->open->reader;
    const char *wanted[] = {request->user_column, request->order_column,
                            request->of_orders ? request->time_columns.items[0] : NULL};
    const char *const in_a_user[] = {"pk", "sk", ORDERS_COUNT, NULL}, *const in_a_row[] = {NULL};
    if (!reader_survey(reader, (struct words){wanted, wanted_count(request)}, error) ||
        !columns_name(&loading->columns, reader, request->of_orders ? in_a_row : in_a_user, error))
        return false;
    if (!request->of_orders)
        return true;
    loading->columns.times = &loading->loader->times;
    loading->columns.time_column = reader_layout(reader)->wanted.items[WANTED_TIME];
    return reader_layout(reader)->wanted.items[WANTED_USER] !=
               reader_layout(reader)->wanted.items[WANTED_ORDER] ||
           FAIL_AS(error, REKEY_USAGE, "%s: --user and --order name the same column",
                   reader_name(reader));
}

bool loading_take_in(struct loading *loading, rekey_error *error) {
    struct run *run = loading->loader->run;
    struct pipeline_stages stages = {.admit = copy_chunk,
                                     .transform = make_entries,
                                     .emit = sort_entries,
                                     .scratch_size = sizeof(struct scratch),
                                     .free_scratch = free_scratch,
                                     .cells_per_row = NOTES_PER_ROW};
    uint64_t rows_before = run->runtime->progress->rows,
             bytes_before = run->runtime->progress->bytes_done;
    if (!survey(loading, error) ||
        !pipeline_run(loading->open->pool, loading->open->reader, &stages, loading, error))
        return false;
    /* From here on, progress is rows that have met their fate. */
    run->runtime->progress->rows = rows_before;
    loading->progress_per_row = (double)(run->runtime->progress->bytes_done - bytes_before) *
                                (LOAD_PROGRESS_WEIGHT - 1) /
                                (double)(row_counts_good(loading->open->file->rows) + 1);
    return true;
}
