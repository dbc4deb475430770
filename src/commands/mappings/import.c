#include "commands/mappings/import.h"

#include "commands/mappings/adoption.h"
#include "commands/mappings/crosswalk.h"
#include "commands/overruled.h"
#include "run/driver.h"

#include <inttypes.h>

/* What the new IDs of a `text` kind tell of the rule under which they were made. */
struct rule_clues {
    bool some_number;
    bool some_only_text; /* which no other rule would store as it is */
};

struct import {
    struct run *run;
    struct crosswalk_form form;
    const struct settings *settings;
    struct findings findings;
    struct adoption adoption;
    uint64_t respelt;
    struct rule_clues clues[KINDS_MAX];

    /* Of the file under way. */
    struct open_file *open;
    struct doubts doubts;
};

/* ---- Reading a file ---- */

struct scratch {
    struct crosswalk_part part;
    struct doubt_notes notes;
};

static void free_scratch(void *space) {
    struct scratch *scratch = space;
    crosswalk_part_free(&scratch->part);
    doubt_notes_free(&scratch->notes);
}

static bool read_part(void *context, void *space, const struct csv_chunk *chunk,
                      rekey_error *error) {
    struct import *import = context;
    struct scratch *scratch = space;
    return crosswalk_read(&scratch->part, &import->form, &import->doubts, chunk, error) &&
           doubts_inspect(&import->doubts, &scratch->notes, chunk, NULL, error);
}

static bool add_part(struct import *import, enum list_order order,
                     const struct crosswalk_part *part, rekey_error *error) {
    for (size_t i = 0; i < vector_count(&part->listed); i++)
        if (!adoption_add(&import->adoption, order, &part->listed.items[i].mapping,
                          import->open->file, part->listed.items[i].line, error))
            return false;
    return true;
}

static bool count_and_list_by_id(void *context, void *space, const struct csv_chunk *chunk,
                                 rekey_error *error) {
    (void)chunk;
    struct import *import = context;
    struct scratch *scratch = space;
    const struct triage *triage = &scratch->part.triage;
    row_counts_add_input(&import->open->file->rows, triage->counts);
    import->respelt += scratch->part.respelt;
    for (size_t i = 0; i < vector_count(&triage->bad_rows); i++)
        if (!findings_add(&import->findings, error, "%s:%" PRIu64 ": %.*s",
                          reader_name(import->open->reader), triage->bad_rows.items[i].line,
                          SLICE_ARGS(triage_reason(triage, &triage->bad_rows.items[i]))))
            return false;
    return doubts_admit(&import->doubts, &scratch->notes, error) &&
           add_part(import, BY_ID, &scratch->part, error);
}

static bool list_by_uuid(void *import, void *space, const struct csv_chunk *chunk,
                         rekey_error *error) {
    (void)chunk;
    return add_part(import, BY_UUID, &((struct scratch *)space)->part, error);
}

static bool read_file(void *context, struct open_file *open, rekey_error *error) {
    struct import *import = context;
    const struct run_options *options = open->file->options;
    /* Each list has a stage to itself, so that both can be sorting at once. */
    struct pipeline_stages stages = {.inspect = read_part,
                                     .admit = count_and_list_by_id,
                                     .emit = list_by_uuid,
                                     .scratch_size = sizeof(struct scratch),
                                     .free_scratch = free_scratch,
                                     .cells_per_row = 3};
    struct subject subject = {reader_layout(open->reader), .id_count = 1, options->allowed,
                              .settings = import->settings, .kind = import->form.kind};
    import->open = open;
    memset(&import->doubts, 0, sizeof import->doubts);
    bool ok = crosswalk_survey(open->reader, &import->form, options->reading.no_header, error) &&
              doubts_start(&import->doubts, subject, open->reader, error) &&
              pipeline_run(open->pool, open->reader, &stages, import, error) &&
              (open->file->rows.rejected || rejects_judge(&open->rejects, true, error));
    return doubts_finish(&import->doubts, import->run, ok, error);
}

/* ---- The rules ---- */

static void note_clues(void *context, const struct mapping *mapping) {
    struct import *import = context;
    if (import->settings->kinds[mapping->kind].rule != REKEY_TEXT)
        return;
    struct rule_clues *clues = &import->clues[mapping->kind];
    struct slice id = mapping_id(mapping), as_number;
    enum id_verdict verdict = id_from_cell(&(struct kind){.rule = REKEY_INTEGER}, id, &as_number);
    bool same = slice_equal(id, as_number);
    clues->some_number |= same && verdict == ID_GOOD;
    clues->some_only_text |= !same || (verdict != ID_GOOD && verdict != ID_NOT_INTEGER);
}

/* The file names no rules, so a rule that differs from the old store's can only be suspected. */
static void remark_on_rules(const struct import *import) {
    if (import->respelt)
        runtime_remark(import->run->runtime,
                       "%s ID%s respelt, as 007 is to 7; if the old store told such IDs apart, "
                       "use a new store whose kinds have the rule text",
                       grouped(import->respelt).text, import->respelt == 1 ? " is" : "s are");
    for (size_t i = 0; i < import->settings->kind_count; i++)
        if (import->clues[i].some_number && !import->clues[i].some_only_text)
            runtime_remark(import->run->runtime,
                           "kind %s has the rule text, so 007 will not find the UUID of 7; if its "
                           "old rule was integer or mixed, use a new store with that rule",
                           import->settings->kinds[i].name);
}

/* ---- The whole ---- */

static bool check_all_read(const struct run *run, rekey_error *error) {
    struct file_range files = file_list_all(&run->list);
    for (const struct run_file *file = files.begin; file < files.end; file++)
        if (file->outcome != OUTCOME_OK)
            return FAIL_AS(error, file->failure ? file->failure : REKEY_FAILED,
                           "%s could not be read, so nothing was imported",
                           location_label(file->input));
    return true;
}

static bool check_and_claim(struct import *import, rekey_error *error) {
    struct run *run = import->run;
    if (!driver_run(run, file_list_all(&run->list), &(struct file_work){.work = read_file, import},
                    error) ||
        !check_all_read(run, error) || !adoption_check(&import->adoption, error))
        return false;
    uint64_t problems = findings_count(&import->findings);
    if (problems)
        return FAIL(error,
                    "%s (see %s), so nothing was imported; mend the file, or check that "
                    "this is the right store and that it has the rules of the old one",
                    counted(problems, "problem").text, import->findings.log_path.text);
    remark_on_rules(import);
    return adoption_claim(&import->adoption, error);
}

static bool import_into(struct import *import, struct rekey_store *store, rekey_error *error) {
    struct run *run = import->run;
    if (import->form.kind_name.size &&
        !store_kind(store, import->form.kind_name, &import->form.kind, error))
        return false;
    if (!run->options->dry_run && !store_take_lease(store, error))
        return false;
    import->settings = store_settings(store);
    bool ok = adoption_start(&import->adoption, &import->findings, store, error) &&
              check_and_claim(import, error);
    /* The files stand or fall together. */
    struct file_range files = file_list_all(&run->list);
    for (struct run_file *file = files.begin; !ok && file < files.end; file++) {
        file->rows.written = 0;
        file->outcome = OUTCOME_FAILED;
        file->failure = error->status;
    }
    ok = adoption_end(&import->adoption, ok, error);
    return run_count(run, "mappings", "respelt", import->respelt, KEEP_FIRST(ok, error)) &&
           run_report_kinds(run, store, "created", import->adoption.created,
                            KEEP_FIRST(ok, error)) &&
           ok;
}

bool import_crosswalks(struct run *run, const struct import_request *request, rekey_error *error) {
    struct import import = {run, .adoption = {.notice = note_clues, .context = &import}};
    if (!crosswalk_form_parse(&import.form, request->ids, request->uuid_column, error) ||

        !run_list_files(run, request->inputs, (struct destination){0}, error))
        return false;
    bool alone = request->inputs.count == 1 && !vector_count(&run->list.folders);
    if (!findings_begin(&import.findings, run, alone ? run->list.files.items->name : "files",
                        error))
        return false;
    struct rekey_store *store = NULL;
    bool ok =
        run_open_store(run, &request->store, &store, error) && import_into(&import, store, error);
    run_close_store(run, store);
    return findings_end(&import.findings, ok, error);
}
