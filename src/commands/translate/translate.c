#include "commands/translate/translate.h"

#include "commands/translate/file.h"
#include "commands/translate/set_aside.h"

static uint64_t purpose(void) {
    return work_owner(0, "translate");
}

static struct terms terms_of(const struct rewriting *rewriting) {
    const struct id_columns *ids = &rewriting->group->ids;
    struct terms terms = {.purpose = purpose()};
    terms_add(&terms, "store", store_settings(rewriting->store)->identity);
    terms_add_all(&terms, "id", ids->options->ids);
    terms_add_all(&terms, "scope", ids->options->scopes);
    terms_add_all(&terms, "scope-is", ids->options->fixed_scopes);
    terms_add_all(&terms, "match", ids->options->matches);
    terms_add_all(&terms, "no-create", ids->options->no_create);
    terms_add_all(&terms, "drop", ids->options->drop);
    terms_add_all(&terms, "keep", ids->options->keep);
    terms_add_number(&terms, "reverse", ids->options->reverse);
    for (const struct id_column *id = ids->items; id < ids->items + ids->count; id++)
        for (size_t i = 0; i < id->kind->null_count; i++)
            terms_add(&terms, id->kind->name, id->kind->nulls[i].data);
    return terms;
}

static bool prepare(void *context, struct file_range files, rekey_error *error) {
    struct translation *translation = context;
    return rewriting_prepare(&translation->rewriting, files, error);
}

/* An output may go on to `load`, which must not take an order for whole that has lost a row. */
static bool translate_and_note(void *context, struct open_file *open, rekey_error *error) {
    struct translation *translation = context;
    if (!open->output || translation->rewriting.reversal)
        return translate_file(translation, open, error);
    struct set_aside_writer notes;
    set_aside_watch(&notes, &translation->rewriting, open);
    return set_aside_save(&notes, translate_file(translation, open, error), error);
}

/* No doubt, since a sound file of notes may well mention no order. */
static void remark_on_idle_patterns(const struct rewriting *rewriting, struct file_range files) {
    const struct id_columns *ids = &rewriting->group->ids;
    bool any_row = false;
    for (const struct run_file *file = files.begin; file < files.end; file++)
        any_row |= file->rows.written > 0;
    for (size_t i = 0; any_row && i < ids->count; i++)
        if (ids->items[i].pattern && !rewriting->has_ids[i])
            runtime_remark(rewriting->run->runtime,
                           "--match found no ID in column '%s', which stays as it is",
                           ids->items[i].name);
}

static bool translate_group(struct translation *translation, const struct file_group *group,
                            rekey_error *error) {
    struct rewriting *rewriting = &translation->rewriting;
    bool reverse = group->ids.options->reverse;
    rewriting->group = group;
    /* In reverse, outputs hold legacy IDs, and answers come in the order of the files. */
    struct file_work work = {
        prepare,
        translate_and_note,
        translation,
        terms_of(rewriting),
        .output = {.mode = reverse ? 0600 : 0666, .barrier = store_barrier(rewriting->store)},
        .side_by_side = !reverse,
        .published = reverse ? NULL : set_aside_replace_earlier};
    struct file_range files = file_group_files(rewriting->run, group);
    memset(rewriting->has_ids, 0, sizeof rewriting->has_ids);
    bool ok = driver_run(rewriting->run, files, &work, error);
    remark_on_idle_patterns(rewriting, files);
    return ok;
}

static bool check_other_shards(struct rewriting *rewriting, const struct file_group *group,
                               bool *done, rekey_error *error) {
    struct file_range files = file_group_files(rewriting->run, group);
    struct file_list others = {0};
    for (const struct run_file *file = files.begin; file < files.end; file++)
        if (file->outcome == OUTCOME_ELSEWHERE)
            vector_push(&others.files, *file);
    files = file_list_all(&others);
    rewriting->group = group;
    bool ok = vector_check(&others.files, error) &&
              receipts_skip_finished(files, OUTCOME_ELSEWHERE, terms_of(rewriting),
                                     rewriting->run->runtime, error);
    for (const struct run_file *file = files.begin; file < files.end; file++)
        *done &= file->outcome == OUTCOME_SKIPPED;
    vector_free(&others.files);
    return ok;
}

static bool count_created(struct translation *translation, rekey_error *error) {
    struct rewriting *rewriting = &translation->rewriting;
    struct run *run = rewriting->run;
    uint64_t created[KINDS_MAX] = {0};
    if (run->options->dry_run &&
        !forecast_finish(&translation->forecast, run, rewriting->store, created, error))
        return false;
    /* Makes good the IDs that a failed file has counted as created. If the store has failed, that
     * file has said so. */
    if (run->options->dry_run ||
        (run->runtime->progress->created && !store_sync(rewriting->store, &(rekey_error){0})))
        for (size_t i = 0; i < KINDS_MAX; i++)
            rewriting->counts[i].created = created[i];
    return true;
}

/* Else --resume would skip one shop's file, and find nothing wrong with the other's. A file that
 * failed may have a receipt from an earlier run. */
static bool revoke_receipts(const struct run *run, rekey_error *error) {
    struct file_range files = file_list_all(&run->list);
    for (const struct run_file *file = files.begin; file < files.end; file++)
        if (file->outcome >= OUTCOME_OK && !receipt_revoke(file, purpose(), run->runtime, error))
            return false;
    return true;
}

bool translate_groups(struct run *run, const struct store_choice *store, struct file_group *groups,
                      size_t count, bool *done_elsewhere, rekey_error *error) {
    struct translation translation = {.rewriting = REWRITING_INIT(run)};
    if (done_elsewhere)
        *done_elsewhere = true;
    bool ok = rewriting_open(&translation.rewriting, store, groups, count, error) &&
              (!run->options->dry_run || forecast_start(&translation.forecast, run, error));
    for (size_t i = 0; ok && i < count; i++)
        ok = translate_group(&translation, &groups[i], error);
    if (translation.rewriting.shops.refused_a_file && !run->options->dry_run)
        ok = revoke_receipts(run, KEEP_FIRST(ok, error)) && ok;
    for (size_t i = 0; ok && done_elsewhere && *done_elsewhere && i < count; i++)
        ok = check_other_shards(&translation.rewriting, &groups[i], done_elsewhere, error);
    ok = ok && count_created(&translation, error);
    /* A dry run passes no barrier, which would have noticed that the store was replaced. */
    if (ok && run->options->dry_run && !run->halted)
        ok = store_sync(translation.rewriting.store, error);
    forecast_free(&translation.forecast);
    return rewriting_close(&translation.rewriting, groups, count, ok, error);
}

static bool check_request(const struct run *run, const struct translate_request *request,
                          rekey_error *error) {
    struct destination destination = request->destination;
    if (destination.file ? destination.folder != NULL
                         : !destination.folder && !run->options->dry_run)
        return FAIL_AS(error, REKEY_USAGE,
                       "give either -o FILE (- for standard output) or --out-dir DIR");
    if (destination.file && request->inputs.count > 1)
        return FAIL_AS(error, REKEY_USAGE, "-o takes one input; for several, use --out-dir DIR");
    if (destination.file && !*path_name(destination.file))
        return FAIL_AS(error, REKEY_USAGE, "-o names a file; for a folder, use --out-dir DIR");
    if (destination.file && run->options->shard.count)
        return FAIL_AS(error, REKEY_USAGE, "--shard shares out files, and needs --out-dir DIR");
    return true;
}

bool translate(struct run *run, const struct translate_request *request, rekey_error *error) {
    struct file_group group = {0};
    bool ok = check_request(run, request, error) &&
              id_columns_parse(&group.ids, &request->columns, error) &&
              run_list_files(run, request->inputs, request->destination, error) &&
              run_begin(run, request->destination.file ? run->list.files.items->name : NULL, error);
    file_list_shard(&run->list, run->options->shard);
    group.count = vector_count(&run->list.files);
    ok = ok && translate_groups(run, &request->store, &group, 1, NULL, error);
    id_columns_free(&group.ids);
    return ok;
}
