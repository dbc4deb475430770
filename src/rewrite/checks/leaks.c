#include "rewrite/checks/leaks.h"

#include "base/text.h"
#include "csv/cursor.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    ROWS_CHECKED = 1000,
    DIFFERENT_IDS_MIN = 10,
    PERCENT_MIN = 90,
    MISSES_MAX = ROWS_CHECKED * (100 - PERCENT_MIN) / 100
};

/* Against one column, for one ID column. */
struct evidence {
    uint16_t hits, misses, different;
    uint32_t id_hashes[DIFFERENT_IDS_MIN];
};

struct inquiry {
    const struct plan *plan;
    struct evidence *evidence; /* ID column after ID column */
    struct cell_decoder decoder;
    size_t rows;
};

static struct evidence *evidence_for(const struct inquiry *inquiry, size_t id_index,
                                     size_t column) {
    return &inquiry->evidence[id_index * inquiry->plan->layout->header.column_count + column];
}

/* With no digit next to it, leading zeros aside. */
static bool holds_id(struct slice cell, struct slice id) {
    const char *end = cell.data + cell.size;
    for (const char *at = cell.data; (at = memmem(at, (size_t)(end - at), id.data, id.size));
         at++) {
        if (at + id.size < end && is_digit(at[id.size]))
            continue;
        const char *start = at;
        while (is_digit(id.data[0]) && start > cell.data && start[-1] == '0')
            start--;
        if (start == cell.data || !is_digit(start[-1]))
            return true;
    }
    return false;
}

static void weigh(struct evidence *evidence, struct slice cell, struct slice id) {
    struct slice content = slice_trim(cell_content(cell));
    if (is_missing_word(content))
        return;
    if (!holds_id(content, id)) {
        evidence->misses++;
        return;
    }
    evidence->hits++;
    uint32_t hash = (uint32_t)XXH3_64bits(id.data, id.size);
    size_t seen = 0;
    while (seen < evidence->different && evidence->id_hashes[seen] != hash)
        seen++;
    if (seen == evidence->different && seen < DIFFERENT_IDS_MIN)
        evidence->id_hashes[evidence->different++] = hash;
}

static bool examine_row(struct inquiry *inquiry, const struct cursor *cursor, rekey_error *error) {
    const struct plan *plan = inquiry->plan;
    for (size_t i = 0; i < plan->ids->count; i++) {
        struct slice text, id;
        if (!cell_decode(&inquiry->decoder, cursor_wanted_cell(cursor, i), &text, error))
            return false;
        if (id_from_cell(plan->ids->items[i].kind, text, &id) != ID_GOOD)
            continue;
        while (id.size > 1 && id.data[0] == '0' && is_digit(id.data[1]))
            id = slice_from(id, 1);
        for (size_t column = 0; column < cursor->cell_count; column++) {
            struct evidence *evidence = evidence_for(inquiry, i, column);
            if (plan->roles[column] == COLUMN_COPIED && evidence->misses <= MISSES_MAX)
                weigh(evidence, cursor_cell(cursor, column), id);
        }
    }
    return true;
}

static bool examine_chunk(struct inquiry *inquiry, const struct csv_chunk *chunk,
                          rekey_error *error) {
    struct cursor cursor;
    cursor_start(&cursor, inquiry->plan->layout, chunk, CSV_MAX_COLUMNS);
    while (inquiry->rows < ROWS_CHECKED && cursor_next(&cursor)) {
        inquiry->rows += cursor.kind == ROW_DATA || row_is_bad(cursor.kind);
        if (cursor.kind == ROW_DATA && !examine_row(inquiry, &cursor, error))
            return false;
    }
    return true;
}

/* The kind of ID that the column leaks, or NULL. */
static const struct kind *leaked_kind(const struct inquiry *inquiry, size_t column) {
    for (size_t i = 0; i < inquiry->plan->ids->count; i++) {
        const struct evidence *evidence = evidence_for(inquiry, i, column);
        if (evidence->different == DIFFERENT_IDS_MIN &&
            evidence->hits * 100 >= (evidence->hits + evidence->misses) * PERCENT_MIN)
            return inquiry->plan->ids->items[i].kind;
    }
    return NULL;
}

static bool conclude(const struct inquiry *inquiry, rekey_error *error) {
    const struct csv_header *header = &inquiry->plan->layout->header;
    struct buffer found = {0};
    bool clean = true;
    for (size_t column = 0; column < header->column_count; column++) {
        const struct kind *kind = leaked_kind(inquiry, column);
        if (kind)
            buffer_printf(&found, "%s'%s' (%s)", clean ? "" : ", ",
                          shown(header_name(header, column)).text, kind->name);
        clean = clean && !kind;
    }
    if (!clean)
        error_set(error, REKEY_FAILED,
                  "%s: other columns would give the legacy IDs away; translate each with --id "
                  "KIND=COLUMN, empty it with --drop COLUMN, or accept it with --keep COLUMN: %s",
                  inquiry->plan->layout->name, buffer_string(&found));
    buffer_free(&found);
    return clean;
}

bool leaks_check(const struct plan *plan, struct reader *reader, rekey_error *error) {
    struct inquiry inquiry = {.plan = plan};
    inquiry.evidence =
        calloc(plan->ids->count * plan->layout->header.column_count, sizeof(struct evidence));
    if (!inquiry.evidence)
        return FAIL_MEMORY(error);
    struct csv_chunk chunk = {0};
    bool ok = true;
    reader_rewind(reader, false);
    while (ok && !chunk.last && inquiry.rows < ROWS_CHECKED)
        ok = reader_next(reader, (struct chunk_size){64 * KIB, ROWS_CHECKED}, &chunk, error) &&
             examine_chunk(&inquiry, &chunk, error);
    ok = ok && conclude(&inquiry, error);
    csv_chunk_free(&chunk);
    cell_decoder_free(&inquiry.decoder);
    free(inquiry.evidence);
    return ok;
}
