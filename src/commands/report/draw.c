#include "commands/report/draw.h"

#include "base/json.h"
#include "io/output.h"
#include "report/page/page.h"

#include <errno.h>
#include <xxhash.h>

/* Parsed and drawn, a report takes about eight times its size. */
#define REPORT_MAX_MIB 24

struct drawing {
    const struct draw_request *request;
    struct page page;
    struct file_facts old_page; /* if it is a local file */
    struct location named;      /* the report or folder in hand */
    struct buffer text;         /* of the file in hand */
    json_t *seen;               /* the hashes of the reports, so that a copy is not counted again */
};

/* Stops soon after the limit. */
static bool read_file(struct drawing *drawing, const char *name, struct file_facts *facts,
                      rekey_error *error) {
    struct buffer *text = &drawing->text;
    struct input input;
    bool ok = input_open(&input, (struct location){drawing->named.type, name},
                         drawing->request->runtime, error);
    input_rewind(&input, true);
    buffer_clear(text);
    for (size_t before = SIZE_MAX;
         ok && text->size != before && text->size <= REPORT_MAX_MIB * MIB;) {
        before = text->size;
        ok = input_read(&input, text, 64 * KIB, error);
        if (!ok)
            error_prefix(error, "%s: ", name);
    }
    *facts = input.facts;
    input_close(&input);
    return ok;
}

static bool is_report(const json_t *value) {
    return json_is_integer(json_object_get(value, "format")) && *text_in(value, "status") &&
           json_is_number(json_object_get(value, "seconds"));
}

/* To pass over a damaged report might hide a failed run. */
static bool may_pass_over(const struct drawing *drawing, const char *path, struct slice text) {
    return path != drawing->named.text && !slice_starts_with(text, SLICE("{\n  \"format\": 1,")) &&
           !slice_ends_with(slice_of(path), SLICE(".report.json"));
}

static bool take_report(struct drawing *drawing, const char *path, struct file_facts facts,
                        json_t *report, rekey_error *error) {
    if (facts.inode && facts.inode == drawing->old_page.inode)
        return FAIL_AS(error, REKEY_USAGE, "the page would replace the report %s", path);
    if (count_in(report, "format") != 1)
        return FAIL(error, "%s is a report of a newer rekey", path);
    XXH128_hash_t hash = XXH3_128bits(drawing->text.data, drawing->text.size);
    if (json_object_getn(drawing->seen, (char *)&hash, sizeof hash))
        return true;
    if (json_object_setn_new_nocheck(drawing->seen, (char *)&hash, sizeof hash, json_true()) != 0)
        return FAIL_MEMORY(error);
    return page_add(&drawing->page, json_incref(report), path,
                    facts.type == FILE_REGULAR ? facts.modified : (double)time(NULL), error);
}

static bool take_file(struct drawing *drawing, const char *path, rekey_error *error) {
    struct file_facts facts;
    if (!read_file(drawing, path, &facts, error))
        return false;
    struct slice text = buffer_slice(&drawing->text);
    if (text.size > REPORT_MAX_MIB * MIB)
        return may_pass_over(drawing, path, text) ||
               FAIL(error, "%s is too large: a report may have %d MiB", path, REPORT_MAX_MIB);
    json_t *report = json_parse(text, 0);
    if (!report && errno == ENOMEM)
        return FAIL_MEMORY(error);
    bool ok = is_report(report)
                  ? take_report(drawing, path, facts, report, error)
                  : may_pass_over(drawing, path, text) ||
                        FAIL(error, "%s is not a JSON report of rekey, or is damaged", path);
    json_decref(report);
    return ok;
}

static bool is_visible(const char *name) {
    return *name != '.';
}

static bool take_entry(void *drawing, const struct folder_entry *entry, rekey_error *error) {
    if (entry->facts.type != FILE_FOLDER && !slice_ends_with(slice_of(entry->name), SLICE(".json")))
        return true;
    return entry->obstacle ? FAIL(error, "cannot read %s: %s", entry->text, entry->obstacle)
                           : take_file(drawing, entry->text, error);
}

static bool take_name(struct drawing *drawing, const char *name, rekey_error *error) {
    const struct runtime *runtime = drawing->request->runtime;
    struct file_facts facts;
    if (!location_parse(name, LOCATION_STDIN, &drawing->named, error) ||
        !location_describe(drawing->named, runtime, &facts, error))
        return false;
    return facts.type == FILE_FOLDER
               ? location_list(drawing->named, runtime,
                               &(struct folder_visitor){is_visible, take_entry, drawing}, error)
               : take_file(drawing, name, error);
}

bool draw_reports(const struct draw_request *request, size_t *drawn, rekey_error *error) {
    struct drawing drawing = {request, .seen = json_object()};
    struct buffer *text = &drawing.text;
    struct location page;
    bool ok = location_parse(request->page, LOCATION_STDOUT, &page, error) &&
              (page.type != LOCATION_PATH ||
               location_describe(page, request->runtime, &drawing.old_page, error));
    for (size_t i = 0; ok && i < request->count; i++)
        ok = take_name(&drawing, request->names[i], error);
    *drawn = vector_count(&drawing.page.runs);
    buffer_clear(text);
    ok = ok && (*drawn || FAIL(error, "there is no report in %s", request->names[0])) &&
         page_write(&drawing.page, text, error) &&
         output_save(page, buffer_slice(text), request->runtime, error);
    page_free(&drawing.page);
    buffer_free(text);
    json_decref(drawing.seen);
    return ok;
}
