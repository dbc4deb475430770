#include "commands/translate/translate_file.h"

#include "io/output.h"
#include "rewrite/checks/leaks.h"
#include "run/pipeline.h"
#include "run/receipt.h"

#define SMALL_FILE_BYTES (128 * KIB)

struct file_job {
    struct translation *translation;
    struct run *run;
    struct run_file *file;
    struct output *output; /* NULL in a dry run */
    struct reader reader;
    struct plan plan;
    struct rejects rejects;
    uint64_t good_rows;
};

struct scratch {
    struct batch batch;
    bool doomed; /* the file has failed, and is read on only to list its bad rows */
    struct output_block block;
};

static void free_scratch(void *space) {
    struct scratch *scratch = space;
    batch_free(&scratch->batch);
    output_block_free(&scratch->block);
}

static bool find_ids(void *context, void *space, const struct csv_chunk *chunk,
                     rekey_error *error) {
    struct file_job *job = context;
    struct scratch *scratch = space;
    return batch_fill(&scratch->batch, &job->plan, &job->reader, chunk, error);
}

static bool count_rows(void *context, void *space, const struct csv_chunk *chunk,
                       rekey_error *error) {
    struct file_job *job = context;
    struct scratch *scratch = space;
    struct row_counts *rows = &job->file->rows;
    row_counts_add_input(rows, scratch->batch.rows);
    job->good_rows += scratch->batch.rows.written;
    scratch->doomed = job->output && rejects_doom_file(&job->rejects, rows->rejected);
    if (!rejects_take(&job->rejects, &scratch->batch.bad_rows, error))
        return false;
    /* The last chunk is judged before anything is created from it, or shown. */
    bool final = (chunk->last && job->output) || rejects_have_enough(&job->rejects);
    return !final ||
           rejects_judge(&job->rejects, rows->rejected, job->good_rows, chunk->last, error);
}

static void count_ids(struct translation *translation, const struct batch *batch) {
    for (size_t i = 0; i < translation->ids.count; i++) {
        const struct batch_column *column = &batch->columns[i];
        const struct mapping *mappings = batch_mappings(batch) + column->first_mapping;
        uint64_t created = 0;
        for (size_t m = 0; m < column->mapping_count; m++)
            created += mappings[m].state == MAPPING_CREATED;
        translation->run->runtime->progress->created += created;

        pthread_mutex_lock(&translation->counting);
        translation->counts[i].translated += column->counts.translated;
        translation->counts[i].missing += column->counts.missing;
        translation->counts[i].created += created;
        pthread_mutex_unlock(&translation->counting);
    }
}

static bool fail_in_store(struct file_job *job, rekey_error *error) {
    /* A store that only refuses new IDs can still serve other files. */
    rekey_error refusal;
    if (store_may_create(job->translation->store, &refusal))
        job->translation->store_has_failed = true;
    return reader_blame(&job->reader, error);
}

static bool replace_ids(void *context, void *space, const struct csv_chunk *chunk,
                        rekey_error *error) {
    struct file_job *job = context;
    struct scratch *scratch = space;
    if (scratch->doomed)
        return true;
    struct translation *translation = job->translation;
    struct mapping *mappings = batch_mappings(&scratch->batch);
    size_t count = batch_mapping_count(&scratch->batch);
    bool ok = job->output ? store_claim(translation->store, mappings, count, error)
                          : forecast_claim(&translation->forecast, translation->store, mappings,
                                           count, error);
    count_ids(translation, &scratch->batch);
    if (!ok)
        return fail_in_store(job, error);
    if (!job->output)
        return true;
    batch_splice(&scratch->batch, chunk, &scratch->block.plain);
    return output_pack(job->output, &scratch->block, error);
}

static bool write_rows(void *context, void *space, const struct csv_chunk *chunk,
                       rekey_error *error) {
    (void)chunk;
    struct file_job *job = context;
    struct scratch *scratch = space;
    return scratch->doomed || !job->output || output_write(job->output, &scratch->block, error);
}

static bool translate_rows(struct file_job *job, unsigned threads, rekey_error *error) {
    struct translation *translation = job->translation;
    if (!plan_make(&job->plan, &job->reader, &job->run->options->reading, &translation->ids,
                   &translation->request->columns, error) ||
        !leaks_check(&job->plan, &job->reader, error))
        return false;
    struct pipeline_stages stages = {.inspect = find_ids,
                                     .admit = count_rows,
                                     .transform = replace_ids,
                                     .emit = write_rows,
                                     .scratch_size = sizeof(struct scratch),
                                     .free_scratch = free_scratch,
                                     .cells_per_row = job->plan.changed_count};
    return pipeline_run(job->run, &job->reader, threads, &stages, job, error) &&
           rejects_judge(&job->rejects, job->file->rows.rejected, job->good_rows, true, error) &&
           reader_check_unchanged(&job->reader, error);
}

static bool translate_alone_or_in_pool(struct file_job *job, rekey_error *error) {
    if (reader_is_shorter_than(&job->reader, SMALL_FILE_BYTES))
        return translate_rows(job, 0, error);
    pthread_mutex_lock(&job->translation->pool);
    bool ok = translate_rows(job, job->run->options->threads, error);
    pthread_mutex_unlock(&job->translation->pool);
    return ok;
}

/* Rows that are left out are saved before the output appears, and stale ones removed only after. */
static bool publish(struct file_job *job, rekey_error *error) {
    bool clean = !job->rejects.count;
    if ((!clean && !rejects_save(&job->rejects, error)) ||
        (job->output && !output_publish(job->output, error)))
        return false;
    job->file->rows.written = job->good_rows;
    job->file->outcome = clean ? OUTCOME_OK : OUTCOME_REJECTS;
    return !clean ||
           (rejects_save(&job->rejects, error) &&
            (!job->output || receipt_write(job->run, job->file, &reader_input(&job->reader)->status,
                                           buffer_slice(&job->translation->receipt_terms), error)));
}

static bool translate_and_publish(struct file_job *job, rekey_error *error) {
    if (translate_alone_or_in_pool(job, error))
        return publish(job, error);
    rekey_error lesser;
    if (job->rejects.count && error->status != REKEY_INTERRUPTED &&
        !rejects_save(&job->rejects, &lesser))
        runtime_say(job->run->runtime, "%s", lesser.message);
    return false;
}

bool translate_file(struct translation *translation, struct run_file *file, rekey_error *error) {
    struct run *run = translation->run;
    if (file->outcome == OUTCOME_SKIPPED)
        return true;
    struct file_job job = {.translation = translation, .run = run, .file = file};
    if (!run->options->dry_run &&
        !run_lock_output(run, file->output, 0666, store_barrier(translation->store), &job.output,
                         error))
        return false;
    bool ok = reader_open(&job.reader, file->input, run->options->reading.encoding,
                          run->runtime->work_dir, run->runtime->stop, error);
    rejects_init(&job.rejects, run, file, &job.reader);
    ok = ok && translate_and_publish(&job, error);
    if (!ok && error->status == REKEY_TRY_LATER)
        translation->store_has_failed = true;
    rejects_free(&job.rejects);
    plan_free(&job.plan);
    reader_close(&job.reader);
    output_close(job.output);
    return ok;
}
