#include "commands/verify/verify.h"

#include "base/text.h"
#include "commands/verify/align.h"
#include "run/file_list.h"
#include "run/pipeline.h"

struct verification {
    struct run *run;
    const struct verify_request *request;
    struct rekey_store *store;
    struct id_columns ids;
    struct reader source, translated;
    struct plan plan;
    struct findings findings;
    struct comparison comparison;
    struct alignment alignment;
    uint64_t good_rows;
    struct id_counts counts[ID_COLUMNS_MAX];
};

struct scratch {
    struct batch batch;
    struct buffer expected;      /* the chunk as `translate` would write it */
    struct buffer rows, unknown; /* from batch_trace() */
};

static void free_scratch(void *space) {
    struct scratch *scratch = space;
    batch_free(&scratch->batch);
    buffer_free(&scratch->expected);
    buffer_free(&scratch->rows);
    buffer_free(&scratch->unknown);
}

static bool translate_again(void *context, void *space, const struct csv_chunk *chunk,
                            rekey_error *error) {
    struct verification *job = context;
    struct scratch *scratch = space;
    struct batch *batch = &scratch->batch;
    if (!batch_fill(batch, &job->plan, &job->source, chunk, error) ||
        !store_find(job->store, batch_mappings(batch), batch_mapping_count(batch), error))
        return false;
    for (size_t i = 0; i < batch_mapping_count(batch); i++)
        if (!mapping_settled(&batch_mappings(batch)[i]))
            batch_mappings(batch)[i].uuid = job->comparison.unknown;

    buffer_clear(&scratch->expected);
    buffer_clear(&scratch->rows);
    buffer_clear(&scratch->unknown);
    batch_splice(batch, chunk, &scratch->expected);
    batch_trace(batch, chunk, &scratch->rows, &scratch->unknown);
    return buffer_check(&scratch->expected, error) && buffer_check(&scratch->rows, error) &&
           buffer_check(&scratch->unknown, error);
}

static void count_batch(struct verification *job, const struct batch *batch) {
    row_counts_add_input(&job->run->files->rows, batch->rows);
    job->good_rows += batch->rows.written;
    for (size_t i = 0; i < job->ids.count; i++) {
        job->counts[i].translated += batch->columns[i].counts.translated;
        job->counts[i].missing += batch->columns[i].counts.missing;
    }
}

static bool list_unknown_ids(struct verification *job, const struct buffer *unknown,
                             rekey_error *error) {
    const struct unsettled_cell *cells = (const struct unsettled_cell *)unknown->data;
    for (size_t i = 0; i < unknown->size / sizeof *cells; i++)
        if (!comparison_add(&job->comparison, error, UNKNOWN_ID, &job->source, cells[i].line,
                            "the store has no %s %s", job->ids.kinds[cells[i].id_index]->name,
                            quoted(mapping_id(cells[i].mapping)).text))
            return false;
    return true;
}

static bool compare_chunk(void *context, void *space, const struct csv_chunk *chunk,
                          rekey_error *error) {
    struct verification *job = context;
    const struct scratch *scratch = space;
    count_batch(job, &scratch->batch);
    if (!list_unknown_ids(job, &scratch->unknown, error))
        return false;
    struct slice rest = slice_from(buffer_slice(&scratch->expected), csv_chunk_rows(chunk)->start);
    const struct spliced_row *rows = (const struct spliced_row *)scratch->rows.data;
    for (size_t i = 0; i < scratch->rows.size / sizeof *rows; i++) {
        struct row row = {slice_head(rest, rows[i].size), rows[i].line};
        if (!alignment_expect(&job->alignment, row, error))
            return false;
        rest = slice_from(rest, rows[i].size);
    }
    return true;
}

static bool compare_files(struct verification *job, rekey_error *error) {
    const struct run_options *options = job->run->options;
    job->comparison = (struct comparison){.findings = &job->findings,
                                          .plan = &job->plan,
                                          .source = &job->source,
                                          .translated = &job->translated};
    if (!uuids_generate(&job->comparison.unknown, 1, error) ||
        !plan_make(&job->plan, &job->source, &options->reading, &job->ids, &job->request->columns,
                   error))
        return false;
    struct pipeline_stages stages = {.inspect = translate_again,
                                     .emit = compare_chunk,
                                     .scratch_size = sizeof(struct scratch),
                                     .free_scratch = free_scratch,
                                     .cells_per_row = job->plan.changed_count};
    return alignment_start(&job->alignment, &job->comparison, &job->translated, error) &&
           pipeline_run(job->run, &job->source, options->threads, &stages, job, error) &&
           alignment_finish(&job->alignment, error);
}

/* It gets no --encoding: `translate` has turned such a source into UTF-8. */
static bool open_translation_and_compare(struct verification *job, rekey_error *error) {
    bool ok = reader_open(&job->translated, job->request->translated, NULL,
                          job->run->runtime->work_dir, job->run->runtime->stop, error) &&
              compare_files(job, error);
    reader_close(&job->translated);
    return ok;
}

static bool open_and_compare(struct verification *job, rekey_error *error) {
    const struct run_options *options = job->run->options;
    bool ok = reader_open(&job->source, job->request->source, options->reading.encoding,
                          job->run->runtime->work_dir, job->run->runtime->stop, error) &&
              open_translation_and_compare(job, error);
    reader_close(&job->source);
    return ok;
}

static bool conclude(struct verification *job, rekey_error *error) {
    struct run_file *file = job->run->files;
    file->rows.written = job->good_rows;
    file->outcome = job->findings.count ? OUTCOME_REJECTS : OUTCOME_OK;
    return store_job_report_ids(job->run, &job->ids, job->counts, error) &&
           comparison_report(&job->comparison, error);
}

/* The report lists the two as a translation's does: as an input and its output. */
static bool begin(struct verification *job, rekey_error *error) {
    struct run *run = job->run;
    const char *source = job->request->source, *translated = job->request->translated;
    bool piped = strcmp(translated, "-") == 0;
    if (piped && strcmp(source, "-") == 0)
        return FAIL_AS(error, REKEY_USAGE, "only one of the two files can be standard input");
    if (!id_columns_parse(&job->ids, job->request->columns.ids, error) ||
        !file_list_make(run, (struct words){&source, 1}, (struct destination){0}, error))
        return false;
    if (!(run->files->output = strdup(translated)))
        return FAIL_MEMORY(error);
    run->got_lock = true;
    return findings_begin(&job->findings, run, piped ? "stdin" : path_name(translated), "verify",
                          error);
}

bool verify_translation(struct run *run, const struct verify_request *request, rekey_error *error) {
    struct verification job = {.run = run, .request = request};
    if (!begin(&job, error))
        return false;
    bool ok = store_job_open(run, &request->store, &job.store, error) &&
              id_columns_resolve(&job.ids, request->columns.ids, job.store, error) &&
              open_and_compare(&job, error) && conclude(&job, error);
    alignment_free(&job.alignment);
    comparison_free(&job.comparison);
    plan_free(&job.plan);
    return store_job_close(run, job.store, findings_end(&job.findings, ok, error), error);
}
