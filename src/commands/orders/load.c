#include "commands/orders/loading.h"

#include "commands/forecast.h"
#include "run/file_list.h"
#include "run/receipt.h"

#define SORTER_BYTES (32 * MIB)
#define REFUSED_BYTES (8 * MIB)

/* ---- One file ---- */

static bool read_and_write(struct loading *loading, rekey_error *error) {
    bool ok = loading_take_in(loading, error) && loading_group(loading, error) &&
              reader_check_unchanged(&loading->reader, error);
    sorter_free(loading->rows);
    loading->rows = NULL;
    return ok && (loading->loader->request->of_orders ? loading_place_orders(loading, error)
                                                      : loading_register_users(loading, error));
}

static bool load_and_account(struct loading *loading, rekey_error *error) {
    struct run *run = loading->loader->run;
    struct run_file *file = loading->file;
    if (!read_and_write(loading, error)) {
        rekey_error lesser;
        if (file->rows.rejected && error->status != REKEY_INTERRUPTED &&
            !loading_save_rejects(loading, &lesser))
            runtime_say(run->runtime, "%s", lesser.message);
        return false;
    }
    file->outcome = file->rows.rejected ? OUTCOME_REJECTS : OUTCOME_OK;
    return loading_save_rejects(loading, error) &&
           (file->rows.rejected || run->options->dry_run ||
            receipt_write(run, file, &reader_input(&loading->reader)->status,
                          buffer_slice(&loading->loader->receipt_terms), error));
}

static bool load_file(struct loader *loader, struct run_file *file, rekey_error *error) {
    struct run *run = loader->run;
    const char *folder = run->runtime->work_dir;
    struct loading loading = {.loader = loader, .file = file, .input = SPOOL_IN(folder)};
    bool ok = reader_open(&loading.reader, file->input, run->options->reading.encoding, folder,
                          run->runtime->stop, error);
    rejects_init(&loading.rejects, run, file, &loading.reader);
    /* The input's name is also the one under which translate saved the rows that it left out. */
    ok = ok && rejects_keep_foreign(&loading.rejects, error) &&
         sorter_create(folder, SORTER_BYTES, run->runtime->stop, &loading.rows, error) &&
         sorter_create(folder, SORTER_BYTES, run->runtime->stop, &loading.entries, error) &&
         sorter_create(folder, REFUSED_BYTES, run->runtime->stop, &loading.refused, error) &&
         load_and_account(&loading, error);
    sorter_free(loading.rows);
    sorter_free(loading.entries);
    sorter_free(loading.refused);
    buffer_free(&loading.row);
    buffer_free(&loading.record);
    spool_free(&loading.input);
    rejects_free(&loading.rejects);
    columns_free(&loading.columns);
    reader_close(&loading.reader);
    return ok;
}

/* ---- The run ---- */

static bool check_request(const struct load_request *request, rekey_error *error) {
    if (!orders_table_check_named(request->table, error))
        return false;
    if (!request->user_column)
        return FAIL_AS(error, REKEY_USAGE, "name the column of user IDs with --user COLUMN");
    if (!request->of_orders)
        return true;
    if (!request->order_column)
        return FAIL_AS(error, REKEY_USAGE, "name the column of order IDs with --order COLUMN");
    return request->time_column ||
           FAIL_AS(error, REKEY_USAGE, "name the column of order times with --time COLUMN");
}

/* A table that is deleted and made again has lost what the receipts vouch for. */
static bool write_receipt_terms(struct loader *loader, const struct table_facts *table,
                                rekey_error *error) {
    const struct load_request *request = loader->request;
    struct buffer *terms = &loader->receipt_terms;
    receipt_start_terms(loader->run->options, terms);
    receipt_add_term(terms, "table", request->table);
    receipt_add_term(terms, "region", dynamodb_region(loader->client));
    buffer_printf(terms, "created %.3f\nraw-ids %d\n", table->created_at, request->raw_ids);
    receipt_add_term(terms, "user", request->user_column);
    receipt_add_term(terms, "order", request->order_column);
    receipt_add_term(terms, "time", request->time_column);
    receipt_add_term(terms, "timezone", request->timezone);
    for (size_t i = 0; i < request->time_formats.count; i++)
        receipt_add_term(terms, "time-format", request->time_formats.items[i]);
    return buffer_check(terms, error);
}

/* Files go one after another, since two of them may well share a user. */
static bool load_files(struct loader *loader, rekey_error *error) {
    struct run *run = loader->run;
    struct run_file *const end = run->files + run->file_count;
    if (!receipts_skip_finished(run, buffer_slice(&loader->receipt_terms), error))
        return false;
    run->runtime->progress->bytes_total =
        run->runtime->progress->bytes_total * LOAD_PROGRESS_WEIGHT;

    for (struct run_file *file = run->files; file < end; file++) {
        rekey_error failure;
        if (file->outcome == OUTCOME_SKIPPED || load_file(loader, file, &failure))
            continue;
        run_file_failed(run, file, &failure);
        if (!stop_check(run->runtime->stop, error))
            return false;
        if (failure.status == REKEY_TRY_LATER)
            break; /* each later file would wait out --retry-for in vain */
    }
    return true;
}

static bool report_fates(const struct loader *loader, rekey_error *error) {
    struct run *run = loader->run;
    const uint64_t *fates = loader->fates;
    uint64_t changed = fates[FATE_REPLACED] + fates[FATE_LEFT_ALONE];
    json_t *counts = json_pack("{sI sI sI sI}", "created", (json_int_t)fates[FATE_CREATED],
                               "unchanged", (json_int_t)fates[FATE_UNCHANGED], "changed",
                               (json_int_t)changed, "rejected", (json_int_t)fates[FATE_REJECTED]);
    if (!run_add_section(run, loader->request->of_orders ? "orders" : "users", counts, error))
        return false;
    if (loader->request->of_orders &&
        !run_add_section(
            run, "times",
            json_pack("{sI}", "in_a_repeated_hour", (json_int_t)loader->repeated_times), error))
        return false;
    return !run->options->dry_run || !loader->client ||
           forecast_report_cost(run, loader->client, loader->forecast_units, error);
}

bool load(struct run *run, const struct load_request *request, rekey_error *error) {
    struct loader loader = {.run = run, .request = request};
    bool alone = request->inputs.count == 1 && !run->options->shard.count;
    run->got_lock = true;
    if (!check_request(request, error) ||
        !time_rules_make(&loader.times, request->time_formats, request->timezone, error) ||
        !file_list_make(run, request->inputs, (struct destination){0}, error) ||
        !run_begin(run, alone ? run->files[0].name : NULL, error))
        return false;
    rekey_error lesser;
    struct table_facts facts;
    bool ok = orders_job_open(run, request->table, &loader.client, &facts, error) &&
              write_receipt_terms(&loader, &facts, error) && load_files(&loader, error);
    ok = report_fates(&loader, ok ? error : &lesser) && ok;
    buffer_free(&loader.receipt_terms);
    return orders_job_close(run, loader.client, ok, error);
}
