#include "commands/mappings/crosswalk.h"

#include "ids/scope.h"

enum {
    ID_COLUMN,
    UUID_COLUMN,
    KIND_COLUMN
};

void crosswalk_append_row(struct buffer *text, const struct kind *kind,
                          const struct mapping *mapping) {
    char uuid[UUID_TEXT_SIZE + 2] = ",";
    uuid_write_text(&mapping->uuid, uuid + 1);
    uuid[UUID_TEXT_SIZE + 1] = '\n';
    buffer_append_slice(text, slice_of(kind->name));
    buffer_append_slice(text, SLICE(","));
    /* Quoted also for the separators of other locales, after which a formula could start. */
    cell_encode(mapping_id(mapping), (struct cell_style){",;|", .starts_cell = true}, text);
    buffer_append(text, uuid, sizeof uuid);
}

bool crosswalk_form_parse(struct crosswalk_form *form, struct words ids, const char *uuid_column,
                          rekey_error *error) {
    if (!ids.count && !uuid_column)
        return true;
    const char *equals = ids.count == 1 ? strchr(ids.items[0], '=') : NULL;
    if (!equals || equals == ids.items[0] || !equals[1] || !uuid_column)
        return FAIL_AS(error, REKEY_USAGE,
                       "a crosswalk of one kind takes --id KIND=COLUMN once, and --uuid COLUMN");
    *form =
        (struct crosswalk_form){slice_between(ids.items[0], equals), NULL, equals + 1, uuid_column};
    return true;
}

bool crosswalk_survey(struct reader *reader, const struct crosswalk_form *form, bool no_header,
                      rekey_error *error) {
    const char *names[] = {"old_id", "new_id", "kind"}, *numbers[] = {"2", "3", "1"},
               *given[] = {form->id_column, form->uuid_column};
    return reader_survey(reader,
                         form->kind ? (struct words){given, COUNT_OF(given)}
                                    : (struct words){no_header ? numbers : names, COUNT_OF(names)},
                         error);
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

static bool judge_id(id_rule *rule, const struct kind *kind, struct slice text, struct arena *arena,
                     struct slice *id, struct buffer *reason) {
    enum id_verdict verdict = key_from_text(rule, kind, text, arena, id);
    if (verdict == ID_GOOD)
        return true;
    buffer_printf(reason, "as %s:%s, old_id ", kind->name, rule_name(kind->rule));
    id_explain(kind, text, verdict, reason);
    return false;
}

/* Another system's file may have what `translate` would doubt, and zeros where it has no UUID. */
static bool judge_foreign(const struct kind *kind, struct slice id, const struct uuid *uuid,
                          struct doubts *doubts, struct buffer *reason) {
    if (uuid_equal(uuid, &(struct uuid){0})) {
        buffer_printf(reason, "new_id is all zeros, which stands for no UUID");
        return false;
    }
    if (kind->scoped)
        scope_take(&id);
    if (kind->rule != REKEY_MIXED || id_doubt(id) == ID_GOOD ||
        inquiry_overrule(&doubts->inquiries[DOUBT_DOUBTFUL_ID]))
        return true;
    doubts_explain_id(kind, id, reason);
    return false;
}

static bool read_data_row(struct crosswalk_part *part, const struct crosswalk_form *form,
                          struct doubts *doubts, const struct cursor *cursor, rekey_error *error) {
    struct slice text, id;
    if (!cell_decode(&part->decoder, cursor_wanted_cell(cursor, ID_COLUMN), &text, error))
        return false;
    text = form->kind ? slice_trim(text) : cell_without_apostrophe(slice_trim(text));

    struct buffer *reason = &part->triage.reasons;
    const struct kind *kind =
        form->kind
            ? form->kind
            : judge_kind(doubts->subject.settings, cursor_wanted_cell(cursor, KIND_COLUMN), reason);
    struct uuid uuid;
    /* An export may hold an ID that has since come to mean no value. Another system's cell is read
     * as `translate` would read it. */
    if (!kind ||
        !judge_id(form->kind ? id_from_cell : id_as_stored, kind, text, &part->ids, &id, reason) ||
        !judge_uuid(cursor_wanted_cell(cursor, UUID_COLUMN), &uuid, reason) ||
        (form->kind && !judge_foreign(kind, id, &uuid, doubts, reason))) {
        triage_reject(&part->triage, cursor->chunk, cursor->row, "no mapping");
        return true;
    }
    struct listed listed = {mapping_of(kind, arena_copy(&part->ids, id)), cursor_line(cursor)};
    listed.mapping.uuid = uuid;
    vector_push(&part->listed, listed);
    part->respelt += id.size != text.size;
    return true;
}

bool crosswalk_read(struct crosswalk_part *part, const struct crosswalk_form *form,
                    struct doubts *doubts, const struct csv_chunk *chunk, rekey_error *error) {
    const struct layout *layout = doubts->subject.layout;
    part->respelt = 0;
    part->decoder.quoting = layout->quoting;
    triage_clear(&part->triage);
    vector_clear(&part->listed);
    arena_free(&part->ids);

    struct cursor cursor;
    cursor_start(&cursor, layout, chunk, 0);
    while (cursor_next(&cursor))
        if (!triage_take(&part->triage, &cursor, error) ||
            (cursor.kind == ROW_DATA && !read_data_row(part, form, doubts, &cursor, error)))
            return false;
    return vector_check(&part->listed, error) && arena_check(&part->ids, error) &&
           triage_check(&part->triage, error);
}

void crosswalk_part_free(struct crosswalk_part *part) {
    triage_free(&part->triage);
    vector_free(&part->listed);
    arena_free(&part->ids);
    cell_decoder_free(&part->decoder);
}
