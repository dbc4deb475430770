#include "commands/verify/verify.h"

#include "base/text.h"
#include "commands/mappings/adoption.h"
#include "commands/verify/align.h"
#include "commands/verify/twins.h"
#include "rewrite/render.h"

#include <inttypes.h>

#define TWINS_MEMORY (8 * MIB)

/* What the files of one run share. */
struct verification {
    struct rewriting rewriting;
    struct findings *findings;
    struct adoption *adoption; /* of the group under way, with --repair */
};

struct file_verification {
    struct file_rewriting file;
    struct comparison comparison;
    struct alignment alignment;

    /* With --repair. */
    struct adoption *adoption;
    struct sorter *twins;
    struct buffer blank; /* the chunk as expected, before any UUID is taken from the translation */
};

struct scratch {
    struct chunk_rewriting work;
    struct buffer expected; /* the chunk as `translate` would write it */
};

static void free_scratch(void *space) {
    struct scratch *scratch = space;
    chunk_rewriting_free(&scratch->work);
    buffer_free(&scratch->expected);
}

static bool find_ids(void *context, void *space, const struct csv_chunk *chunk,
                     rekey_error *error) {
    struct file_verification *self = context;
    return rewriting_inspect(&self->file, &((struct scratch *)space)->work, chunk, error);
}

static bool count_rows(void *context, void *space, const struct csv_chunk *chunk,
                       rekey_error *error) {
    (void)chunk;
    struct file_verification *self = context;
    return rewriting_admit(&self->file, &((struct scratch *)space)->work, error);
}

static bool translate_again(void *context, void *space, const struct csv_chunk *chunk,
                            rekey_error *error) {
    (void)chunk;
    struct file_verification *self = context;
    struct scratch *scratch = space;
    struct mapping *mappings = scratch->work.batch.mappings.items;
    size_t count = vector_count(&scratch->work.batch.mappings);
    if (!store_find(self->file.rewriting->store, mappings, count, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!mapping_settled(&mappings[i]))
            mappings[i].uuid = self->comparison.unknown;
    rewriting_count(self->file.rewriting, &scratch->work.batch);
    buffer_clear(&scratch->expected);
    batch_render(&scratch->work.batch, &scratch->expected);
    return buffer_check(&scratch->expected, error);
}

/* For an ID that the store lacks, whose UUID would stand at `place`, `offset` bytes into its row. A
 * repair takes the translation's word for it, and the comparison then shows whether all else fits.
 */
static bool meet_unknown_id(struct file_verification *self, const struct mapping *unknown,
                            char *place, size_t offset, uint64_t line, rekey_error *error) {
    struct mapping mapping = *unknown;
    struct slice actual = SLICE("");
    const struct run_file *file = self->file.open->file;
    if (self->adoption && !alignment_peek(&self->alignment, &actual, error))
        return false;
    if (!uuid_from_text(
            slice_head(slice_from(actual, size_min(offset, actual.size)), UUID_TEXT_SIZE),
            &mapping.uuid))
        return comparison_add(&self->comparison, error, UNKNOWN_ID, self->file.open->reader, line,
                              "the store has no %s",
                              mapping_name(self->file.rewriting->store, &mapping).text);
    memcpy(place, uuid_text(&mapping.uuid).text, UUID_TEXT_SIZE);
    return adoption_add(self->adoption, BY_ID, &mapping, file, line, error) &&
           adoption_add(self->adoption, BY_UUID, &mapping, file, line, error);
}

static bool compare_rows(void *context, void *space, const struct csv_chunk *chunk,
                         rekey_error *error) {
    struct file_verification *self = context;
    const struct scratch *scratch = space;
    const struct batch *batch = &scratch->work.batch;
    const struct span *span = batch->spans.items;
    const struct csv_row *row = csv_chunk_rows(chunk), *rows_end = row + chunk->row_count;
    buffer_clear(&self->blank);
    if (self->adoption)
        buffer_append_slice(&self->blank, buffer_slice(&scratch->expected));
    if (!buffer_check(&self->blank, error))
        return false;
    for (size_t at = row->start; row < rows_end; row++) {
        char *expected = scratch->expected.data + at;
        uint64_t line = csv_row_line(chunk, row);
        size_t growth = 0; /* so far; it wraps where the row shrinks */
        for (; span < batch_spans_end(batch) && span->start <= row->end; span++) {
            size_t size = span_rendered_size(span),
                   offset = span->start - row->start + growth + (size > UUID_TEXT_SIZE);
            growth += size - (span->end - span->start);
            if (span->type == SPAN_ID && !mapping_settled(&batch->mappings.items[span->mapping]) &&
                !meet_unknown_id(self, &batch->mappings.items[span->mapping], expected + offset,
                                 offset, line, error))
                return false;
        }
        struct slice bytes = {expected, csv_row_bytes(chunk, row).size + growth};
        if (self->adoption &&
            !twins_add_row(self->twins, (struct slice){self->blank.data + at, bytes.size}, bytes,
                           line, error))
            return false;
        if (bytes.size &&
            !alignment_expect(&self->alignment, (struct text_row){bytes, line}, error))
            return false;
        at += bytes.size;
    }
    return true;
}

/* The translation gets no --encoding: `translate` has turned such a source into UTF-8. */
static bool compare_files(struct file_verification *self, struct reader **translated,
                          rekey_error *error) {
    struct open_file *open = self->file.open;
    const struct layout *layout = self->file.plan.layout;
    struct reader_options reading = {.delimiter = layout->header.delimiter,
                                     .no_quotes = layout->quoting.no_quotes,
                                     .backslash = layout->quoting.backslash};
    struct pipeline_stages stages = {.inspect = find_ids,
                                     .admit = count_rows,
                                     .transform = translate_again,
                                     .emit = compare_rows,
                                     .scratch_size = sizeof(struct scratch),
                                     .free_scratch = free_scratch,
                                     .cells_per_row = self->file.plan.changed_count};
    if (!reader_open(open->file->output, &reading, open->pool.runtime, translated, error))
        return false;
    self->comparison.translated = *translated;
    return uuids_generate(&self->comparison.unknown, 1, error) &&
           alignment_start(&self->alignment, &self->comparison, *translated, error) &&
           pipeline_run(open->pool, open->reader, &stages, self, error) &&
           alignment_finish(&self->alignment, error);
}

/* Bad rows are no failure here: they only must not be in the translation. */
static bool check_row_count(const struct open_file *open, rekey_error *error) {
    struct expected_rows expected = open->file->options->expected_rows;
    struct row_counts rows = open->file->rows;
    return !expected.given || expected.count == rows.read - rows.skipped ||
           rejects_judge(&open->rejects, true, error);
}

static bool check_row_order(struct file_verification *self, rekey_error *error) {
    uint64_t lines[2] = {0};
    return twins_find(self->twins, lines, error) &&
           (!lines[0] ||
            inquiry_raise(
                &self->file.doubts.inquiries[DOUBT_ROW_ORDER], error, lines[1],
                "this row differs from that on line %" PRIu64 " only in IDs that the store lacks. "
                "If %s was sorted or shuffled after rekey wrote it, that cannot be seen, and they "
                "would get each other's UUIDs for ever; use it as it was delivered",
                lines[0], reader_name(self->comparison.translated)));
}

static bool verify_file(void *context, struct open_file *open, rekey_error *error) {
    struct verification *verification = context;
    struct file_verification self = {
        {&verification->rewriting, .open = open},
        .comparison = {verification->findings, &self.file.plan, .source = open->reader},
        .adoption = verification->adoption};
    struct reader *translated = NULL;
    uint64_t found_before = findings_count(verification->findings);
    const struct runtime *runtime = open->pool.runtime;
    bool ok = (!self.adoption ||
               sorter_create(runtime->work_dir, TWINS_MEMORY, runtime->stop, &self.twins, error)) &&
              rewriting_start_file(&self.file, error) && compare_files(&self, &translated, error) &&
              comparison_report(&self.comparison, error) && check_row_count(open, error);
    open->findings = findings_count(verification->findings) > found_before;
    ok = ok && (!self.adoption || open->findings || check_row_order(&self, error));
    sorter_free(self.twins);
    buffer_free(&self.blank);
    alignment_free(&self.alignment);
    comparison_free(&self.comparison);
    reader_close(translated);
    return rewriting_end_file(&self.file, ok, error);
}

static bool prepare(void *context, struct file_range files, rekey_error *error) {
    struct verification *verification = context;
    return rewriting_prepare(&verification->rewriting, files, error);
}

static bool verify_group(struct verification *verification, rekey_error *error) {
    struct run *run = verification->findings->run;
    struct file_work work = {prepare, verify_file, .context = verification};
    return driver_run(run, file_group_files(run, verification->rewriting.group), &work, error);
}

static bool adopt_if_sound(struct verification *verification, rekey_error *error) {
    struct run *run = verification->findings->run;
    struct file_range files = file_group_files(run, verification->rewriting.group);
    struct adoption *adoption = verification->adoption;
    uint64_t found_before = findings_count(verification->findings);
    bool sound = true;
    for (const struct run_file *file = files.begin; file < files.end; file++)
        sound &= file->outcome == OUTCOME_OK;
    if (sound && adoption->all[BY_ID].count && !adoption_check(adoption, error))
        return false;
    if (sound && findings_count(verification->findings) == found_before)
        return adoption_claim(adoption, error);
    runtime_say(run->runtime, "nothing was adopted, since some files failed, differ in other ways "
                              "or conflict; repair from each sound pair alone");
    return true;
}

static bool repair_group(struct verification *verification, rekey_error *error) {
    struct adoption adoption = {0};
    verification->adoption = &adoption;
    bool ok =
        adoption_start(&adoption, verification->findings, verification->rewriting.store, error) &&
        verify_group(verification, error) && adopt_if_sound(verification, error);
    verification->adoption = NULL;
    return adoption_end(&adoption, ok, error);
}

bool verify_groups(struct findings *findings, const struct store_choice *store,
                   struct file_group *groups, size_t count, bool repair, rekey_error *error) {
    struct verification verification = {REWRITING_INIT(findings->run), .findings = findings};
    bool ok = rewriting_open(&verification.rewriting, store, groups, count, error) &&
              (!repair || store_take_lease(verification.rewriting.store, error));
    for (size_t i = 0; ok && i < count; i++) {
        verification.rewriting.group = &groups[i];
        ok = repair ? repair_group(&verification, error) : verify_group(&verification, error);
    }
    ok = ok && store_sync(verification.rewriting.store, error); /* it may have been replaced */
    return rewriting_close(&verification.rewriting, groups, count, ok, error);
}

/* The report lists each pair as a translation's does: as an input and its output. */
static bool begin(struct findings *findings, struct run *run, const struct verify_request *request,
                  rekey_error *error) {
    const char *source = request->source;
    struct location translated;
    struct file_facts facts;
    if (!location_parse(request->translated, LOCATION_STDIN, &translated, error) ||
        !location_describe(translated, run->runtime, &facts, error))
        return false;
    if (location_is_standard(translated) && strcmp(source, "-") == 0)
        return FAIL_AS(error, REKEY_USAGE, "only one of the two files can be standard input");
    struct destination destination = {0};
    *(facts.type == FILE_FOLDER ? &destination.folder : &destination.file) = translated.text;
    run->list.reads_outputs = true;
    return run_list_files(run, (struct words){&source, 1}, destination, error) &&
           findings_begin(findings, run, destination.file ? run->list.files.items->name : "folder",
                          error);
}

bool verify_translation(struct run *run, const struct verify_request *request, rekey_error *error) {
    struct findings findings;
    struct file_group group = {0};
    bool ok = id_columns_parse(&group.ids, &request->columns, error) &&
              begin(&findings, run, request, error);
    group.count = vector_count(&run->list.files);
    ok = ok &&
         findings_end(&findings,
                      verify_groups(&findings, &request->store, &group, 1, request->repair, error),
                      error);
    id_columns_free(&group.ids);
    return ok;
}
