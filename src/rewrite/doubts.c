#include "rewrite/doubts.h"

#include "rewrite/find.h"

#include <stdlib.h>

enum {
    FIRST_ROWS = 1000
};

/* It makes a bad row, and only if the store lacks the ID; see resolve.c. */
static const struct check DOUBTFUL_ID_CHECK = {
    .name = "doubtful-id",
    .help = "a new ID of a mixed kind is a number in other dress, a list or a UUID",
    .needs_plan = true};

/* It needs both files; see commands/verify/twins.h. */
static const struct check ROW_ORDER_CHECK = {.name = "row-order",
                                             .help =
                                                 "in verify --repair, rows differ only in IDs that "
                                                 "the store lacks, so a sort would not show",
                                             .needs_plan = true};

const struct check *const CHECKS[DOUBT_COUNT] = {
    [DOUBT_NO_HEADER] = &NO_HEADER_CHECK,
    [DOUBT_DATA_ABOVE_HEADER] = &DATA_ABOVE_HEADER_CHECK,
    [DOUBT_DATA_IN_FOOTER] = &DATA_IN_FOOTER_CHECK,
    [DOUBT_SWAPPED_COLUMNS] = &SWAPPED_COLUMNS_CHECK,
    [DOUBT_WITHIN_UUID] = &WITHIN_UUID_CHECK,
    [DOUBT_SWALLOWED_ROWS] = &SWALLOWED_ROWS_CHECK,
    [DOUBT_CUT_OFF] = &CUT_OFF_CHECK,
    [DOUBT_TOTALS] = &TOTALS_CHECK,
    [DOUBT_SEVERAL_SHOPS] = &SEVERAL_SHOPS_CHECK,
    [DOUBT_LEAK] = &LEAK_CHECK,
    [DOUBT_FORGOTTEN_COLUMN] = &FORGOTTEN_COLUMN_CHECK,
    [DOUBT_DOUBTFUL_ID] = &DOUBTFUL_ID_CHECK,
    [DOUBT_ROW_ORDER] = &ROW_ORDER_CHECK,
};

/* DOUBT_COUNT if there is none. */
static size_t doubt_named(const char *name) {
    size_t doubt = 0;
    while (doubt < DOUBT_COUNT && strcmp(CHECKS[doubt]->name, name) != 0)
        doubt++;
    return doubt;
}

bool doubts_check_names(struct words allowed, rekey_error *error) {
    for (size_t i = 0; i < allowed.count; i++) {
        if (doubt_named(allowed.items[i]) < DOUBT_COUNT)
            continue;
        struct buffer names = {0};
        for (size_t doubt = 0; doubt < DOUBT_COUNT; doubt++)
            buffer_printf(&names, "%s%s", doubt ? ", " : "", CHECKS[doubt]->name);
        error_set(error, REKEY_USAGE, "--allow takes one of %s; not '%s'", buffer_string(&names),
                  allowed.items[i]);
        buffer_free(&names);
        return false;
    }
    return true;
}

static void free_state(struct inquiry *inquiry) {
    if (inquiry->state && inquiry->check->free_state)
        inquiry->check->free_state(inquiry->state);
    free(inquiry->state);
    inquiry->state = NULL;
}

static bool start_inquiries(struct doubts *doubts, rekey_error *error) {
    for (size_t doubt = 0; doubt < DOUBT_COUNT; doubt++) {
        struct inquiry *inquiry = &doubts->inquiries[doubt];
        const struct check *check = inquiry->check = CHECKS[doubt];
        inquiry->subject = &doubts->subject;
        inquiry->closed = inquiry->overruled || (check->needs_plan && !doubts->subject.plan);
        if (inquiry->closed)
            continue;
        if (inquiry->state && check->restart) {
            check->restart(inquiry);
            continue;
        }
        free_state(inquiry);
        if (check->state_size && !(inquiry->state = calloc(1, check->state_size)))
            return FAIL_MEMORY(error);
        if (check->start && !check->start(inquiry, error))
            return false;
    }
    return true;
}

bool doubts_inspect(struct doubts *doubts, struct doubt_notes *notes, const struct csv_chunk *chunk,
                    const struct batch *batch, rekey_error *error) {
    notes->chunk = chunk;
    notes->batch = batch;
    notes->decoder.quoting = doubts->subject.layout->quoting;
    for (size_t doubt = 0; doubt < DOUBT_COUNT; doubt++) {
        struct inquiry *inquiry = &doubts->inquiries[doubt];
        struct exhibit exhibit = {chunk, batch, &notes->of[doubt], .decoder = &notes->decoder};
        buffer_clear(&notes->of[doubt]);
        if (!inquiry->closed && inquiry->check->inspect &&
            !(inquiry->check->inspect(inquiry, &exhibit, error) &&
              buffer_check(&notes->of[doubt], error)))
            return false;
    }
    return true;
}

static bool admit(struct doubts *doubts, struct doubt_notes *notes, bool ends_first_rows,
                  rekey_error *error) {
    for (size_t doubt = 0; doubt < DOUBT_COUNT; doubt++) {
        struct inquiry *inquiry = &doubts->inquiries[doubt];
        struct exhibit exhibit = {notes->chunk, notes->batch, &notes->of[doubt], &notes->decoder,
                                  ends_first_rows};
        if (!inquiry->closed && inquiry->check->admit &&
            !inquiry->check->admit(inquiry, &exhibit, error))
            return false;
    }
    return true;
}

bool doubts_admit(struct doubts *doubts, struct doubt_notes *notes, rekey_error *error) {
    return admit(doubts, notes, false, error);
}

static bool check_first_rows(struct doubts *doubts, struct reader *reader, bool *is_whole_file,
                             rekey_error *error) {
    const struct plan *plan = doubts->subject.plan;
    struct csv_chunk chunk = {0};
    struct batch batch = {0};
    struct doubt_notes notes = {0};
    bool ok = true;
    reader_rewind(reader, false);
    for (size_t left = FIRST_ROWS + (doubts->subject.layout->header.line > 0);
         ok && left && !chunk.last; left -= chunk.row_count)
        ok = reader_next(reader, (struct chunk_size){128 * KIB, left}, &chunk, error) &&
             (!plan || batch_find(&batch, plan, &chunk, error)) &&
             doubts_inspect(doubts, &notes, &chunk, &batch, error) &&
             admit(doubts, &notes, left == chunk.row_count, error);
    *is_whole_file = chunk.last;
    doubt_notes_free(&notes);
    batch_free(&batch);
    csv_chunk_free(&chunk);
    return ok;
}

bool doubts_start(struct doubts *doubts, struct subject subject, struct reader *reader,
                  rekey_error *error) {
    if (!doubts_check_names(subject.allowed, error))
        return false;
    doubts->subject = subject;
    for (size_t i = 0; i < subject.allowed.count; i++)
        doubts->inquiries[doubt_named(subject.allowed.items[i])].allowed = true;
    bool is_whole_file;
    if (!start_inquiries(doubts, error) || !check_first_rows(doubts, reader, &is_whole_file, error))
        return false;
    for (size_t doubt = 0; doubt < DOUBT_COUNT; doubt++)
        doubts->inquiries[doubt].closed = true;
    doubts->subject.store = NULL;
    return is_whole_file || start_inquiries(doubts, error);
}

void doubts_explain_id(const struct kind *kind, struct slice id, struct buffer *reason) {
    id_explain(kind, id, id_doubt(id), reason);
    buffer_printf(reason, "; to map it as written, add --allow %s", DOUBTFUL_ID_CHECK.name);
}

void doubt_notes_free(struct doubt_notes *notes) {
    for (size_t doubt = 0; doubt < DOUBT_COUNT; doubt++)
        buffer_free(&notes->of[doubt]);
    cell_decoder_free(&notes->decoder);
}

void doubts_free(struct doubts *doubts) {
    for (size_t doubt = 0; doubt < DOUBT_COUNT; doubt++)
        free_state(&doubts->inquiries[doubt]);
}
