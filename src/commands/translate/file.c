#include "commands/translate/file.h"

#include "rewrite/render.h"

struct file_translation {
    struct translation *translation;
    struct file_rewriting file;
};

struct scratch {
    struct chunk_rewriting work;
    bool has_failed; /* the file is read on only to list its bad rows */
    struct output_block block;
};

static void free_scratch(void *space) {
    struct scratch *scratch = space;
    chunk_rewriting_free(&scratch->work);
    output_block_free(&scratch->block);
}

static bool find_ids(void *context, void *space, const struct csv_chunk *chunk,
                     rekey_error *error) {
    struct file_translation *self = context;
    struct scratch *scratch = space;
    return rewriting_inspect(&self->file, &scratch->work, chunk, error);
}

static bool judge_rows(void *context, void *space, const struct csv_chunk *chunk,
                       rekey_error *error) {
    struct file_translation *self = context;
    struct scratch *scratch = space;
    struct open_file *open = self->file.open;
    if (!rewriting_admit(&self->file, &scratch->work, error) ||
        !rejects_take(&open->rejects, &scratch->work.batch.triage, error))
        return false;
    scratch->has_failed = open->output && rejects_are_too_many(&open->rejects);
    /* The last chunk is judged before anything is created from it, or shown. */
    bool final = (chunk->last && open->output) || rejects_are_enough(&open->rejects);
    return !final || rejects_judge(&open->rejects, chunk->last, error);
}

static bool fail_in_store(struct file_translation *self, rekey_error *error) {
    /* A store that only refuses new IDs can still serve other files. */
    if (store_may_create(self->translation->rewriting.store, &(rekey_error){0}))
        self->translation->rewriting.run->halted = true;
    return reader_blame(self->file.open->reader, error);
}

static bool replace_ids(void *context, void *space, const struct csv_chunk *chunk,
                        rekey_error *error) {
    (void)chunk;
    struct file_translation *self = context;
    struct scratch *scratch = space;
    if (scratch->has_failed)
        return true;
    struct rewriting *rewriting = &self->translation->rewriting;
    struct output *output = self->file.open->output;
    struct mapping *mappings = scratch->work.batch.mappings.items;
    size_t count = vector_count(&scratch->work.batch.mappings);
    bool ok = !count || (output ? store_claim(rewriting->store, mappings, count, error)
                                : forecast_claim(&self->translation->forecast, rewriting->store,
                                                 mappings, count, error));
    rewriting_count(rewriting, &scratch->work.batch);
    if (!ok)
        return fail_in_store(self, error);
    if (!output)
        return true;
    batch_render(&scratch->work.batch, &scratch->block.plain);
    return output_pack(output, &scratch->block, error);
}

static bool write_rows(void *context, void *space, const struct csv_chunk *chunk,
                       rekey_error *error) {
    (void)chunk;
    struct output *output = ((struct file_translation *)context)->file.open->output;
    struct scratch *scratch = space;
    return scratch->has_failed || !output || output_place(output, &scratch->block, error);
}

static void release_rows(void *space) {
    output_release(&((struct scratch *)space)->block);
}

bool translate_file(struct translation *translation, struct open_file *open, rekey_error *error) {
    struct file_translation self = {translation, {&translation->rewriting, .open = open}};
    bool ok = rewriting_start_file(&self.file, error);
    struct pipeline_stages stages = {.inspect = find_ids,
                                     .admit = judge_rows,
                                     .transform = replace_ids,
                                     .emit = write_rows,
                                     .after_emit = release_rows,
                                     .scratch_size = sizeof(struct scratch),
                                     .free_scratch = free_scratch,
                                     .cells_per_row = self.file.plan.changed_count};
    ok = ok && pipeline_run(open->pool, open->reader, &stages, &self, error) &&
         rejects_judge(&open->rejects, true, error) && reader_check_unchanged(open->reader, error);
    return rewriting_end_file(&self.file, ok, error);
}
