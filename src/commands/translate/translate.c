#include "commands/translate/translate.h"

#include "base/threads.h"
#include "commands/translate/translate_file.h"
#include "run/receipt.h"

#include <unistd.h>

/* A small file's time goes in waiting for syncs and replies, which files can share. Each holds a
 * few descriptors, and most of the limit is left for connections. */
static size_t files_at_once(void) {
    return size_min(64, size_max((size_t)sysconf(_SC_OPEN_MAX) / 16, 1));
}

static bool check_request(const struct run *run, const struct translate_request *request,
                          rekey_error *error) {
    struct destination destination = request->destination;
    if (!destination.file == !destination.folder)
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

static bool write_receipt_terms(struct translation *translation, rekey_error *error) {
    struct buffer *terms = &translation->receipt_terms;
    const struct column_options *columns = &translation->request->columns;
    receipt_start_terms(translation->run->options, terms);
    receipt_add_term(terms, "store", store_settings(translation->store)->identity);
    for (size_t i = 0; i < translation->ids.count; i++) {
        const struct kind *kind = translation->ids.kinds[i];
        receipt_add_term(terms, "id", columns->ids.items[i]);
        for (size_t n = 0; n < kind->null_count; n++)
            receipt_add_term(terms, "null", kind->nulls[n].data);
    }
    for (size_t i = 0; i < columns->drop.count; i++)
        receipt_add_term(terms, "drop", columns->drop.items[i]);
    for (size_t i = 0; i < columns->keep.count; i++)
        receipt_add_term(terms, "keep", columns->keep.items[i]);
    return buffer_check(terms, error);
}

static bool prepare(struct translation *translation, rekey_error *error) {
    struct run *run = translation->run;
    const char *folder = translation->request->destination.folder;
    if (!write_receipt_terms(translation, error) ||
        !receipts_skip_finished(run, buffer_slice(&translation->receipt_terms), error))
        return false;
    if (run->options->dry_run)
        return forecast_start(&translation->forecast, run, error);
    return !folder || folder_make(folder, 0777, error);
}

static void *translate_files(void *context) {
    struct translation *translation = context;
    struct run *run = translation->run;
    for (size_t next; !stop_raised(run->runtime->stop) && !translation->store_has_failed &&
                      (next = translation->next_file++) < run->file_count;) {
        rekey_error failure;
        if (!translate_file(translation, &run->files[next], &failure))
            run_file_failed(run, &run->files[next], &failure);
    }
    return NULL;
}

static bool count_forecast(struct translation *translation, rekey_error *error) {
    uint64_t created[KINDS_MAX] = {0};
    if (!forecast_finish(&translation->forecast, translation->run, translation->store, created,
                         error))
        return false;
    for (size_t i = 0; i < translation->ids.count; i++) {
        translation->counts[i].created = created[translation->ids.kinds[i]->number];
        created[translation->ids.kinds[i]->number] = 0;
    }
    return true;
}

static bool conclude(struct translation *translation, rekey_error *error) {
    struct run *run = translation->run;
    bool complete = true;
    for (size_t i = 0; i < run->file_count; i++)
        complete = complete && run->files[i].outcome != OUTCOME_NOT_STARTED &&
                   run->files[i].outcome != OUTCOME_FAILED;
    if (!complete && !stop_check(run->runtime->stop, error))
        return false;
    if (run->options->dry_run)
        return count_forecast(translation, error);
    /* Makes good the IDs that a failed file has counted as created. If the store has failed, that
     * file has said so. */
    rekey_error said;
    if (!complete && !store_sync(translation->store, &said))
        memset(translation->counts, 0, sizeof translation->counts);
    return true;
}

static bool translate_all(struct translation *translation, rekey_error *error) {
    struct run *run = translation->run;
    if (!id_columns_resolve(&translation->ids, translation->request->columns.ids,
                            translation->store, error) ||
        !prepare(translation, error))
        return false;
    threads_share(size_min(run->file_count, files_at_once()), translate_files, translation);
    rekey_error lesser;
    bool ok = conclude(translation, error);
    return store_job_report_ids(run, &translation->ids, translation->counts,
                                ok ? error : &lesser) &&
           ok;
}

bool translate(struct run *run, const struct translate_request *request, rekey_error *error) {
    struct translation translation = {.run = run,
                                      .request = request,
                                      .pool = PTHREAD_MUTEX_INITIALIZER,
                                      .counting = PTHREAD_MUTEX_INITIALIZER};
    bool ok = check_request(run, request, error) &&
              id_columns_parse(&translation.ids, request->columns.ids, error) &&
              file_list_make(run, request->inputs, request->destination, error) &&
              run_begin(run, request->destination.file ? run->files[0].name : NULL, error) &&
              store_job_open(run, &request->store, &translation.store, error) &&
              translate_all(&translation, error);
    forecast_free(&translation.forecast);
    buffer_free(&translation.receipt_terms);
    return store_job_close(run, translation.store, ok, error);
}
