#include "commands/mappings/crosswalk.h"

#include "csv/cursor.h"

enum {
    KIND_COLUMN,
    ID_COLUMN,
    UUID_COLUMN,
    COLUMN_COUNT
};

/* A spreadsheet would run such an ID as a formula, or swallow its apostrophe. An apostrophe before
 * it keeps it text. No ID starts with white space, which could hide a formula. */
static bool needs_apostrophe(struct slice id) {
    return id.size && id.data[0] && strchr("=+-@'", id.data[0]);
}

/* Also for the separators of other locales, after which a formula could start. */
static bool needs_quotes(struct slice id) {
    for (size_t i = 0; i < id.size; i++)
        if (id.data[i] == '"' || id.data[i] == ',' || id.data[i] == ';' || id.data[i] == '|')
            return true;
    return false;
}

static char *write_id(char *next, size_t room, struct slice id) {
    char guarded[1 + ID_MAX_BYTES];
    if (needs_apostrophe(id)) {
        guarded[0] = '\'';
        id = slice_between(guarded, mempcpy(guarded + 1, id.data, id.size));
    }
    return needs_quotes(id) ? next + csv_write(next, room, id.data, id.size)
                            : mempcpy(next, id.data, id.size);
}

void crosswalk_append_row(struct buffer *text, const struct kind *kind,
                          const struct mapping *mapping) {
    const size_t id_room = 2 * ID_MAX_BYTES + sizeof "\"'\"";
    if (!buffer_reserve(text, strlen(kind->name) + id_room + UUID_TEXT_SIZE + sizeof ",,\n"))
        return;
    char *next = stpcpy(text->data + text->size, kind->name);
    *next++ = ',';
    next = write_id(next, id_room, mapping_id(mapping));
    *next++ = ',';
    uuid_write_text(&mapping->uuid, next);
    next += UUID_TEXT_SIZE;
    *next++ = '\n';
    text->size = (size_t)(next - text->data);
}

bool crosswalk_survey(struct reader *reader, const struct reader_options *options,
                      rekey_error *error) {
    static const char *const NAMES[] = {"kind", "old_id", "new_id"}, *const NUMBERS[] = {"1", "2",
                                                                                         "3"};
    struct column_names wanted = {options->no_header ? NUMBERS : NAMES, COLUMN_COUNT};
    return reader_survey(reader, options, wanted, error);
}

/* ---- Reading. Each judge that refuses its cell appends the reason. ---- */

static const struct kind *judge_kind(const struct settings *settings, struct slice cell,
                                     struct buffer *reason) {
    struct slice name = slice_trim(cell_content(cell));
    const struct kind *kind = settings_kind(settings, name);
    if (!kind)
        buffer_printf(reason,
                      "the store has no kind %s (if that is no slip, declare it with its old rule: "
                      "rekey init --kind NAME:RULE)",
                      quoted(name).text);
    return kind;
}

static bool judge_uuid(struct slice cell, struct uuid *uuid, struct buffer *reason) {
    struct slice text = slice_trim(cell_content(cell));
    if (uuid_from_text(text, uuid))
        return true;
    buffer_printf(reason, "new_id %s is not a UUID (expected 8-4-4-4-12 hexadecimal digits)",
                  quoted(text).text);
    return false;
}

static bool judge_id(const struct kind *kind, struct slice text, struct slice *id,
                     struct buffer *reason) {
    enum id_verdict verdict = id_as_stored(kind, text, id);
    if (verdict == ID_GOOD)
        return true;
    buffer_printf(reason, "as %s:%s, old_id ", kind->name, rule_name(kind->rule));
    id_explain(kind, text, verdict, reason);
    return false;
}

static struct slice without_apostrophe(struct slice text) {
    bool guarded = slice_starts_with(text, SLICE("'")) && needs_apostrophe(slice_from(text, 1));
    return slice_from(text, guarded);
}

static struct slice wanted_cell(const struct cursor *cursor, size_t column) {
    return cursor_cell(cursor, reader_wanted_column(cursor->reader, column));
}

static void reject_row(struct crosswalk_part *part, const struct cursor *cursor) {
    bad_rows_add(&part->bad_rows, cursor_line(cursor), cursor_bytes(cursor));
    part->rows.rejected++;
}

static bool read_data_row(struct crosswalk_part *part, const struct settings *settings,
                          const struct cursor *cursor, rekey_error *error) {
    struct slice text, id;
    if (!cell_decode(&part->decoder, wanted_cell(cursor, ID_COLUMN), &text, error))
        return false;
    text = without_apostrophe(slice_trim(text));

    struct buffer *reason = &part->bad_rows.reasons;
    const struct kind *kind = judge_kind(settings, wanted_cell(cursor, KIND_COLUMN), reason);
    struct uuid uuid;
    if (!kind || !judge_id(kind, text, &id, reason) ||
        !judge_uuid(wanted_cell(cursor, UUID_COLUMN), &uuid, reason)) {
        reject_row(part, cursor);
        return true;
    }
    struct listed listed = {mapping_of(kind, id), cursor_line(cursor)};
    listed.mapping.uuid = uuid;
    listed.mapping.id = part->ids.data + part->ids.size;
    buffer_append_slice(&part->ids, id);
    buffer_append(&part->listed, &listed, sizeof listed);
    part->rows.written++;
    part->respelt += id.size != text.size;
    return true;
}

bool crosswalk_read(struct crosswalk_part *part, const struct settings *settings,
                    const struct reader *reader, const struct csv_chunk *chunk,
                    rekey_error *error) {
    part->rows = (struct row_counts){0};
    part->respelt = 0;
    bad_rows_clear(&part->bad_rows);
    buffer_clear(&part->listed);
    buffer_clear(&part->ids);
    /* Room for all at once, so that earlier IDs never move. */
    if (!buffer_reserve(&part->ids, size_min(chunk->bytes.size, chunk->row_count * ID_MAX_BYTES)))
        return FAIL_MEMORY(error);

    struct cursor cursor;
    cursor_start(&cursor, reader, chunk, 0);
    while (cursor_next(&cursor)) {
        if (!cursor_check_columns(&cursor, error))
            return false;
        part->rows.read += cursor.kind != ROW_HEADER;
        part->rows.skipped += cursor.kind == ROW_SKIPPED;
        if (cursor.kind == ROW_DATA && !read_data_row(part, settings, &cursor, error))
            return false;
        if (row_is_bad(cursor.kind)) {
            cursor_explain(&cursor, &part->bad_rows.reasons);
            reject_row(part, &cursor);
        }
    }
    return buffer_check(&part->listed, error) && buffer_check(&part->bad_rows.rows, error) &&
           buffer_check(&part->bad_rows.reasons, error);
}

void crosswalk_part_free(struct crosswalk_part *part) {
    bad_rows_free(&part->bad_rows);
    buffer_free(&part->listed);
    buffer_free(&part->ids);
    cell_decoder_free(&part->decoder);
}
