/* The file and the store are sorted together, once by UUID and once by ID, so that any two mappings
 * that contradict each other meet. Only if none do are the new ones claimed, from that sorted copy:
 * what is written is what was checked, and the file is read once. */
#include "commands/mappings/import.h"

#include "commands/mappings/crosswalk.h"
#include "run/file_list.h"
#include "run/pipeline.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CLAIMS_AT_ONCE = 8192
};

/* What the new IDs of a `text` kind tell of the rule under which they were made. */
struct rule_clues {
    bool some_number;
    bool some_only_text; /* which no other rule would store as it is */
};

struct import {
    struct run *run;
    struct rekey_store *store;
    const struct settings *settings;
    struct reader *reader;
    struct findings findings;
    struct mapping_list all[2]; /* by enum list_order */
    struct mapping_list absent; /* from the store */

    uint64_t good_rows, respelt, unchanged, repeated, conflicts;
    uint64_t to_create[KINDS_MAX], created[KINDS_MAX];
    struct rule_clues clues[KINDS_MAX];
};

/* ---- Reading the file ---- */

static void free_part(void *part) {
    crosswalk_part_free(part);
}

static bool read_part(void *context, void *part, const struct csv_chunk *chunk,
                      rekey_error *error) {
    struct import *job = context;
    return crosswalk_read(part, job->settings, reader_layout(job->reader), chunk, error);
}

static bool add_part(struct mapping_list *list, const struct crosswalk_part *part,
                     rekey_error *error) {
    for (size_t i = 0; i < vector_count(&part->listed); i++)
        if (!mapping_list_add(list, &part->listed.items[i], error))
            return false;
    return true;
}

static bool count_and_list_by_id(void *context, void *space, const struct csv_chunk *chunk,
                                 rekey_error *error) {
    (void)chunk;
    struct import *job = context;
    const struct crosswalk_part *part = space;
    row_counts_add_input(&job->run->list.files.items->rows, part->triage.counts);
    job->good_rows += vector_count(&part->listed);
    job->respelt += part->respelt;
    const struct bad_row *bad = part->triage.bad_rows.items;
    for (size_t i = 0; i < vector_count(&part->triage.bad_rows); i++)
        if (!findings_add(&job->findings, error, "%s:%" PRIu64 ": %.*s", reader_name(job->reader),
                          bad[i].line, SLICE_ARGS(triage_reason(&part->triage, &bad[i]))))
            return false;
    return add_part(&job->all[BY_ID], part, error);
}

static bool list_by_uuid(void *context, void *part, const struct csv_chunk *chunk,
                         rekey_error *error) {
    (void)chunk;
    struct import *job = context;
    return add_part(&job->all[BY_UUID], part, error);
}

static bool read_file(struct import *job, rekey_error *error) {
    const struct run_options *options = job->run->options;
    /* Each list has a stage to itself, so that both can be sorting at once. */
    struct pipeline_stages stages = {.inspect = read_part,
                                     .admit = count_and_list_by_id,
                                     .emit = list_by_uuid,
                                     .scratch_size = sizeof(struct crosswalk_part),
                                     .free_scratch = free_part,
                                     .cells_per_row = 3};
    return crosswalk_survey(job->reader, &options->reading, error) &&
           pipeline_run((struct pool){job->run->runtime, options->threads, 0}, job->reader, &stages,
                        job, error);
}

/* ---- Checking ---- */

static struct short_text place_of(const struct listed *listed) {
    struct short_text place = {"in the store"};
    if (listed->line != IN_STORE)
        snprintf(place.text, sizeof place.text, "on line %" PRIu64, listed->line);
    return place;
}

static bool add_conflict(struct import *job, const struct listed *row, const struct listed *rival,
                         rekey_error *error) {
    job->conflicts++;
    return findings_add(&job->findings, error, "%s:%" PRIu64 ": %s is given %s, but %s %s has %s",
                        reader_name(job->reader), row->line,
                        mapping_name(job->store, &row->mapping).text,
                        uuid_text(&row->mapping.uuid).text, place_of(rival).text,
                        mapping_name(job->store, &rival->mapping).text,
                        uuid_equal(&row->mapping.uuid, &rival->mapping.uuid)
                            ? "that UUID"
                            : uuid_text(&rival->mapping.uuid).text);
}

static bool check_uuids(struct import *job, rekey_error *error) {
    struct mapping_list *list = &job->all[BY_UUID];
    while (mapping_list_next(list, error))
        if (list->current.line != IN_STORE &&
            !mappings_share_id(&list->current.mapping, &list->first.mapping) &&
            !add_conflict(job, &list->current, &list->first, error))
            return false;
    mapping_list_free(list);
    return list->ended;
}

static void note_clues(struct import *job, const struct mapping *mapping) {
    if (job->settings->kinds[mapping->kind].rule != REKEY_TEXT)
        return;
    struct rule_clues *clues = &job->clues[mapping->kind];
    struct slice id = mapping_id(mapping), as_number;
    enum id_verdict verdict = id_from_cell(&(struct kind){.rule = REKEY_INTEGER}, id, &as_number);
    bool same = slice_equal(id, as_number);
    clues->some_number |= same && verdict == ID_GOOD;
    clues->some_only_text |= !same || (verdict != ID_GOOD && verdict != ID_NOT_INTEGER);
}

/* The file names no rules, so a rule that differs from the old store's can only be suspected. */
static void remark_on_rules(const struct import *job) {
    if (job->respelt)
        runtime_remark(job->run->runtime,
                       "%s ID%s respelt, as 007 is to 7; if the old store told such IDs apart, "
                       "use a new store whose kinds have the rule text",
                       grouped(job->respelt).text, job->respelt == 1 ? " is" : "s are");
    for (size_t i = 0; i < job->settings->kind_count; i++)
        if (job->clues[i].some_number && !job->clues[i].some_only_text)
            runtime_remark(job->run->runtime,
                           "kind %s has the rule text, so 007 will not find the UUID of 7; if its "
                           "old rule was integer or mixed, use a new store with that rule",
                           job->settings->kinds[i].name);
}

static bool check_id(struct import *job, const struct mapping_list *list, rekey_error *error) {
    if (list->starts_group) {
        job->to_create[list->current.mapping.kind]++;
        note_clues(job, &list->current.mapping);
        return mapping_list_add(&job->absent, &list->current, error);
    }
    if (!uuid_equal(&list->current.mapping.uuid, &list->first.mapping.uuid))
        return add_conflict(job, &list->current, &list->first, error);
    ++*(list->first.line == IN_STORE ? &job->unchanged : &job->repeated);
    return true;
}

static bool check_ids(struct import *job, rekey_error *error) {
    struct mapping_list *list = &job->all[BY_ID];
    while (mapping_list_next(list, error))
        if (list->current.line != IN_STORE && !check_id(job, list, error))
            return false;
    mapping_list_free(list);
    return list->ended;
}

/* An item of the store that is no mapping counts too: it may hold one of the IDs or UUIDs. */
static bool check_everything(struct import *job, rekey_error *error) {
    if (!mapping_list_start(&job->all[BY_ID], BY_ID, job->run, error) ||
        !mapping_list_start(&job->all[BY_UUID], BY_UUID, job->run, error) ||
        !mapping_list_start(&job->absent, BY_ID, job->run, error) || !read_file(job, error) ||
        !mapping_lists_add_store(job->all, COUNT_OF(job->all), job->store, &job->findings, error) ||
        !check_uuids(job, error) || !check_ids(job, error))
        return false;
    uint64_t problems = findings_count(&job->findings);
    if (problems)
        return FAIL(error,
                    "%s: %s problem%s (see %s), so nothing was imported; mend the file, or check "
                    "that this is the right store and that it has the rules of the old one",
                    reader_name(job->reader), grouped(problems).text, plural(problems),
                    job->findings.log_path.text);
    remark_on_rules(job);
    bool creates = job->good_rows > job->unchanged;
    return !creates || store_may_create(job->store, error);
}

/* ---- Claiming ---- */

struct claims {
    size_t count;
    struct listed wanted[CLAIMS_AT_ONCE];
    struct mapping mappings[CLAIMS_AT_ONCE];
    char ids[CLAIMS_AT_ONCE * ID_MAX_BYTES];
};

static bool gather_claims(struct mapping_list *absent, struct claims *claims, rekey_error *error) {
    char *next_id = claims->ids;
    for (claims->count = 0; claims->count < CLAIMS_AT_ONCE; claims->count++) {
        if (!mapping_list_next(absent, error))
            return absent->ended;
        struct listed wanted = absent->current;
        wanted.mapping.id = memcpy(next_id, wanted.mapping.id, wanted.mapping.id_size);
        wanted.mapping.state = MAPPING_PROPOSED;
        next_id += wanted.mapping.id_size;
        claims->wanted[claims->count] = wanted;
        claims->mappings[claims->count] = wanted.mapping;
    }
    return true;
}

static bool make_claims(struct import *job, struct claims *claims, rekey_error *error) {
    bool ok = store_claim(job->store, claims->mappings, claims->count, error);
    uint64_t created = 0;
    for (size_t i = 0; i < claims->count; i++) {
        const struct listed winner = {claims->mappings[i], IN_STORE};
        if (winner.mapping.state == MAPPING_CREATED) {
            job->created[winner.mapping.kind]++;
            created++;
        } else if (!uuid_equal(&winner.mapping.uuid, &claims->wanted[i].mapping.uuid)) {
            ok = ok && add_conflict(job, &claims->wanted[i], &winner, error);
        } else {
            job->unchanged += mapping_settled(&winner.mapping);
        }
    }
    job->run->runtime->progress->created += created;
    return ok && (!job->conflicts ||
                  FAIL(error,
                       "%s: another writer mapped %s of its IDs first (see %s), so it is only "
                       "partly imported; stop that writer, and decide which UUIDs stand",
                       reader_name(job->reader), grouped(job->conflicts).text,
                       job->findings.log_path.text));
}

static bool claim_absent(struct import *job, rekey_error *error) {
    struct claims *claims = malloc(sizeof *claims);
    bool ok = claims || FAIL_MEMORY(error);
    while (ok && !job->absent.ended)
        ok = gather_claims(&job->absent, claims, error) && make_claims(job, claims, error);
    free(claims);
    /* Also after a failure, so that what is reported as created is durable. */
    if (store_sync(job->store, KEEP_FIRST(ok, error)))
        return ok;
    memset(job->created, 0, sizeof job->created);
    return false;
}

/* ---- The job ---- */

static bool report_counts(struct import *job, const uint64_t created[KINDS_MAX],
                          rekey_error *error) {
    uint64_t total = 0;
    for (size_t i = 0; i < KINDS_MAX; i++)
        total += created[i];
    json_t *section =
        json_pack("{sI sI sI sI sI}", "created", (json_int_t)total, "unchanged",
                  (json_int_t)job->unchanged, "repeated", (json_int_t)job->repeated, "respelt",
                  (json_int_t)job->respelt, "conflicts", (json_int_t)job->conflicts);
    return run_add_section(job->run, "mappings", section, error) &&
           report_by_kind(job->run, job->store, "created", created, error);
}

static bool check_and_claim(struct import *job, rekey_error *error) {
    const struct run_options *options = job->run->options;
    struct run_file *file = job->run->list.files.items;
    job->settings = store_settings(job->store);
    job->run->runtime->progress->bytes_total = file->facts.size;
    bool ok = reader_open(file->input, &options->reading, job->run->runtime, &job->reader, error) &&
              check_everything(job, error) && (options->dry_run || claim_absent(job, error));
    reader_close(job->reader);
    if (ok) {
        file->rows.written = job->good_rows;
        file->outcome = OUTCOME_OK;
    }
    return report_counts(job, ok && options->dry_run ? job->to_create : job->created,
                         KEEP_FIRST(ok, error)) &&
           ok;
}

bool import_crosswalk(struct run *run, const struct store_choice *choice, const char *path,
                      rekey_error *error) {
    struct import job = {.run = run};
    if (!run_list_files(run, (struct words){&path, 1}, (struct destination){0}, error) ||
        !findings_begin(&job.findings, run, run->list.files.items->name, error))
        return false;
    bool ok = run_open_store(run, choice, &job.store, error) && check_and_claim(&job, error);
    ok = findings_end(&job.findings, ok, error);
    mapping_list_free(&job.all[BY_ID]);
    mapping_list_free(&job.all[BY_UUID]);
    mapping_list_free(&job.absent);
    run_close_store(run, job.store);
    return ok;
}
