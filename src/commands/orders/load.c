#include "commands/orders/load.h"

#include "commands/forecast.h"
#include "commands/orders/loading.h"

#define SORTER_BYTES (32 * MIB)
#define REFUSED_BYTES (8 * MIB)

/* ---- One file ---- */

static bool read_and_write(struct loading *loading, rekey_error *error) {
    bool ok = loading_take_in(loading, error) && loading_group(loading, error) &&
              reader_check_unchanged(loading->open->reader, error);
    sorter_free(loading->rows);
    loading->rows = NULL;
    return ok && (loading->loader->request->of_orders ? loading_place_orders(loading, error)
                                                      : loading_register_users(loading, error));
}

static bool load_file(void *loader, struct open_file *open, rekey_error *error) {
    const struct runtime *runtime = open->pool.runtime;
    const char *folder = runtime->work_dir;
    struct loading loading = {loader, open, .input = SPOOL_IN(folder)};
    bool ok = sorter_create(folder, SORTER_BYTES, runtime->stop, &loading.rows, error) &&
              sorter_create(folder, SORTER_BYTES, runtime->stop, &loading.entries, error) &&
              sorter_create(folder, REFUSED_BYTES, runtime->stop, &loading.refused, error) &&
              read_and_write(&loading, error);
    if (open->file->rows.rejected)
        ok = loading_list_rejects(&loading, KEEP_FIRST(ok, error)) && ok;
    sorter_free(loading.rows);
    sorter_free(loading.entries);
    sorter_free(loading.refused);
    buffer_free(&loading.row);
    buffer_free(&loading.record);
    spool_free(&loading.input);

    columns_free(&loading.columns);

    return ok;
}

/* ---- The run ---- */

bool load_check_request(const struct load_request *request, rekey_error *error) {
    if (!orders_table_check_named(request->table, error))
        return false;
    if (!request->user_column)
        return FAIL_AS(error, REKEY_USAGE, "name the column of user IDs with --user COLUMN");
    if (!request->of_orders)
        return true;
    if (!request->order_column)
        return FAIL_AS(error, REKEY_USAGE, "name the column of order IDs with --order COLUMN");
    if (!request->time_columns.count)
        return FAIL_AS(error, REKEY_USAGE, "name the column of order times with --time COLUMN");
    return time_rules_make(&(struct time_rules){0}, request->time_formats, request->timezone,
                           error);
}

/* A table that is deleted and made again has lost what the receipts vouch for. */
static struct terms terms_of(const struct loader *loader, const struct table_facts *table) {
    const struct load_request *request = loader->request;
    struct terms terms = {.purpose = work_owner(work_owner(0, request->table),
                                                request->of_orders ? "orders" : "users")};
    terms_add(&terms, "region", dynamodb_region(loader->client));
    terms_add_number(&terms, "created", table->created_at);
    terms_add_number(&terms, "raw-ids", request->raw_ids);
    terms_add(&terms, "user", request->user_column);
    terms_add(&terms, "order", request->order_column);
    terms_add_all(&terms, "time", request->time_columns);
    terms_add(&terms, "timezone", request->timezone);
    terms_add_all(&terms, "time-format", request->time_formats);
    return terms;
}

static bool weigh_progress(void *context, struct file_range files, rekey_error *error) {
    (void)error;
    struct progress *progress = ((struct loader *)context)->run->runtime->progress;
    for (const struct run_file *file = files.begin; file < files.end; file++)
        if (file->outcome == OUTCOME_NOT_STARTED)
            progress->bytes_total += file->facts.size * (LOAD_PROGRESS_WEIGHT - 1);
    return true;
}

static bool report_fates(const struct loader *loader, rekey_error *error) {
    struct run *run = loader->run;
    const uint64_t *fates = loader->fates;
    const char *section = loader->request->of_orders ? "orders" : "users";
    return run_count(run, section, "created", fates[FATE_CREATED], error) &&
           run_count(run, section, "unchanged", fates[FATE_UNCHANGED], error) &&
           run_count(run, section, "changed", fates[FATE_REPLACED] + fates[FATE_LEFT_ALONE],
                     error) &&
           run_count(run, section, "rejected", fates[FATE_REJECTED], error) &&
           (!loader->request->of_orders ||
            run_count(run, "times", "in_a_repeated_hour", loader->repeated_times, error)) &&
           (!run->options->dry_run || !loader->client ||
            forecast_report_cost(run, loader->client, loader->forecast_units, error));
}

/* Files go one after another, since two of them may well share a user. */
bool load_files(struct run *run, struct file_range files, const struct load_request *request,
                rekey_error *error) {
    struct loader loader = {.run = run, .request = request};
    struct table_facts facts;
    bool ok = time_rules_make(&loader.times, request->time_formats, request->timezone, error) &&
              orders_job_open(run, request->table, &loader.client, &facts, error) &&
              driver_run(run, files,
                         &(struct file_work){weigh_progress, load_file, &loader,
                                             .terms = terms_of(&loader, &facts)},
                         error);
    ok = report_fates(&loader, KEEP_FIRST(ok, error)) && ok;
    orders_job_close(run, loader.client);
    return ok;
}

bool load(struct run *run, struct words inputs, const struct load_request *request,
          rekey_error *error) {
    if (!load_check_request(request, error) ||
        !run_list_files(run, inputs, (struct destination){0}, error))
        return false;
    bool alone = inputs.count == 1 && !vector_count(&run->list.folders) && !request->shard.count;
    file_list_shard(&run->list, request->shard);
    return run_begin(run, alone ? run->list.files.items->name : NULL, error) &&
           load_files(run, file_list_all(&run->list), request, error);
}
