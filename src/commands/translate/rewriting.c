#include "commands/translate/rewriting.h"

#include "base/json.h"
#include "commands/overruled.h"
#include "rewrite/find.h"

bool rewriting_open(struct rewriting *rewriting, const struct store_choice *choice,
                    struct file_group *groups, size_t count, rekey_error *error) {
    rewriting->store_location = choice->location;
    bool ok = run_open_store(rewriting->run, choice, &rewriting->store, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = id_columns_resolve(&groups[i].ids, rewriting->store, error);
    return ok;
}

/* ---- The first pass in reverse ---- */

struct asking {
    struct reversal *reversal;
    struct plan plan;
};

static bool find_uuids(void *context, void *batch, const struct csv_chunk *chunk,
                       rekey_error *error) {
    return batch_find(batch, &((struct asking *)context)->plan, chunk, error);
}

static bool ask_uuids(void *context, void *batch, const struct csv_chunk *chunk,
                      rekey_error *error) {
    (void)chunk;
    return batch_ask(batch, ((struct asking *)context)->reversal, error);
}

static void free_batch(void *batch) {
    batch_free(batch);
}

static bool ask_file(struct rewriting *rewriting, struct run_file *file, rekey_error *error) {
    const struct runtime *runtime = rewriting->run->runtime;
    const struct id_columns *ids = &rewriting->group->ids;
    struct asking asking = {.reversal = rewriting->reversal};
    struct pipeline_stages stages = {.inspect = find_uuids,
                                     .admit = ask_uuids,
                                     .scratch_size = sizeof(struct batch),
                                     .free_scratch = free_batch,
                                     .cells_per_row = ids->count,
                                     .is_rehearsal = true};
    bool ok =
        reader_open(file->input, &file->options->reading, runtime, &file->reader, error) &&
        plan_make(&asking.plan, file->reader, ids, error) &&
        pipeline_run((struct pool){runtime, file->options->threads, file->options->chunk_bytes},
                     file->reader, &stages, &asking, error);
    plan_free(&asking.plan);
    if (file->facts.type != FILE_STREAM) {
        reader_close(file->reader);
        file->reader = NULL;
    }
    return ok;
}

bool rewriting_prepare(struct rewriting *rewriting, struct file_range files, rekey_error *error) {
    const struct runtime *runtime = rewriting->run->runtime;
    reversal_free(rewriting->reversal);
    rewriting->reversal = NULL;
    if (!rewriting->group->ids.options->reverse)
        return true;
    if (!reversal_create(runtime, &rewriting->reversal, error))
        return false;
    progress_step(runtime->progress, "gathering UUIDs", (uint64_t)(files.end - files.begin));
    for (struct run_file *file = files.begin; file < files.end && !stop_raised(runtime->stop);
         file++) {
        rekey_error failure;
        if (file->outcome == OUTCOME_NOT_STARTED && !file->obstacle &&
            !ask_file(rewriting, file, &failure))
            run_file_failed(file, runtime, &failure);
        progress_advance(runtime->progress, 1);
    }
    return reversal_join(rewriting->reversal, rewriting->store, &(uint64_t){0}, error);
}

/* ---- Each file ---- */

bool rewriting_start_file(struct file_rewriting *file, rekey_error *error) {
    struct rewriting *rewriting = file->rewriting;
    struct open_file *open = file->open;
    bool is_alone = vector_count(&rewriting->run->list.files) == 1;
    struct subject subject = {.layout = reader_layout(open->reader),
                              .id_count = rewriting->group->ids.count,
                              .allowed = open->file->options->allowed,
                              .plan = rewriting->reversal ? NULL : &file->plan,
                              .settings = store_settings(rewriting->store),
                              .store = rewriting->store,
                              .shops = is_alone ? NULL : &rewriting->shops};
    return plan_make(&file->plan, open->reader, &rewriting->group->ids, error) &&
           run_file_add_detail(open->file, "columns", plan_json(&file->plan), error) &&
           doubts_start(&file->doubts, subject, open->reader, error);
}

bool rewriting_inspect(struct file_rewriting *file, struct chunk_rewriting *work,
                       const struct csv_chunk *chunk, rekey_error *error) {
    const struct rewriting *rewriting = file->rewriting;
    return batch_find(&work->batch, &file->plan, chunk, error) &&
           doubts_inspect(&file->doubts, &work->notes, chunk, &work->batch, error) &&
           (rewriting->reversal ||
            batch_screen(&work->batch, rewriting->store, &file->doubts, error));
}

bool rewriting_admit(struct file_rewriting *file, struct chunk_rewriting *work,
                     rekey_error *error) {
    struct reversal *reversal = file->rewriting->reversal;
    if (!doubts_admit(&file->doubts, &work->notes, error) ||
        (reversal && !batch_answer(&work->batch, reversal, error)))
        return false;
    row_counts_add_input(&file->open->file->rows, work->batch.triage.counts);
    return true;
}

bool rewriting_end_file(struct file_rewriting *file, bool ok, rekey_error *error) {
    plan_free(&file->plan);
    return doubts_finish(&file->doubts, file->rewriting->run, ok, error);
}

void chunk_rewriting_free(struct chunk_rewriting *work) {
    batch_free(&work->batch);
    doubt_notes_free(&work->notes);
}

void rewriting_count(struct rewriting *rewriting, const struct batch *batch) {
    const struct id_columns *ids = batch->plan->ids;
    uint64_t created = 0;
    pthread_mutex_lock(&rewriting->mutex);
    for (size_t i = 0; i < ids->count; i++) {
        rewriting->counts[ids->items[i].kind->number].translated += batch->counts[i].translated;
        rewriting->counts[ids->items[i].kind->number].missing += batch->counts[i].missing;
        rewriting->has_ids[i] |= batch->counts[i].translated > 0;
    }
    /* The mappings of a kind mostly stand together. */
    const struct mapping *mapping = batch->mappings.items,
                         *end = mapping + vector_count(&batch->mappings);
    while (mapping < end) {
        uint64_t before = created;
        uint16_t kind = mapping->kind;
        for (; mapping < end && mapping->kind == kind; mapping++)
            created += mapping->state == MAPPING_CREATED;
        rewriting->counts[kind].created += created - before;
    }
    pthread_mutex_unlock(&rewriting->mutex);
    rewriting->run->runtime->progress->created += created;
}

static bool report_counts(const struct rewriting *rewriting, const struct file_group *groups,
                          size_t count, rekey_error *error) {
    json_t *section = json_object();
    for (const struct file_group *group = groups; group < groups + count; group++) {
        for (const struct id_column *id = group->ids.items;
             id < group->ids.items + group->ids.count && id->kind; id++) {
            struct id_counts counts = rewriting->counts[id->kind->number];
            json_t *entry =
                json_pack("{sI sI sI}", "translated", (json_int_t)counts.translated, "missing",
                          (json_int_t)counts.missing, "created", (json_int_t)counts.created);
            section = json_with_member(section, id->kind->name, entry);
        }
    }
    return run_add_section(rewriting->run, "ids", section, error);
}

bool rewriting_close(struct rewriting *rewriting, const struct file_group *groups, size_t count,
                     bool ok, rekey_error *error) {
    ok = report_counts(rewriting, groups, count, KEEP_FIRST(ok, error)) && ok;
    reversal_free(rewriting->reversal);
    shops_of_run_free(&rewriting->shops);
    run_close_store(rewriting->run, rewriting->store);
    return ok;
}
