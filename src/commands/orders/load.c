#include "commands/orders/load.h"

#include "commands/forecast.h"
#include "commands/orders/loading.h"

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
    if (request->time_columns.count > TIME_COLUMNS_MAX)
        return FAIL_AS(error, REKEY_USAGE, "--time takes at most %d columns", TIME_COLUMNS_MAX);
    return time_rules_make(&(struct time_rules){0}, request->time_formats, request->timezone,
                           error);
}

struct terms load_request_terms(const struct load_request *request) {
    struct terms terms = {.purpose = work_owner(work_owner(0, request->table),
                                                request->of_orders ? "orders" : "users")};
    terms_add_number(&terms, "raw-ids", request->raw_ids);
    terms_add_number(&terms, "skip-guests", request->skip_guests);
    terms_add(&terms, "user", request->user_column);
    terms_add(&terms, "order", request->order_column);
    terms_add_all(&terms, "time", request->time_columns);
    terms_add(&terms, "timezone", request->timezone);
    terms_add_all(&terms, "time-format", request->time_formats);
    return terms;
}

/* A table that is deleted and made again has lost what the receipts vouch for. Each shard has
 * receipts and rejects of its own. */
static struct terms terms_of(const struct loading *loading, const struct table_facts *table) {
    struct shard shard = loading->request->shard;
    struct terms terms = load_request_terms(loading->request);
    terms.purpose += (uint64_t)shard.count << 32 | shard.index;
    terms_add(&terms, "region", dynamodb_region(loading->client));
    terms_add_number(&terms, "created", table->created_at);
    return terms;
}

static bool check_table(const struct loading *loading, const struct table_facts *table,
                        rekey_error *error) {
    if (table->strongly_consistent && loading->request->of_orders)
        return FAIL(error,
                    "%s is a strongly consistent global table, which refuses the transactions that "
                    "keep an order and its count together; load orders into another kind of table",
                    loading->request->table);
    return orders_table_check_region(loading->client, table, error);
}

static bool report_results(const struct loading *loading, rekey_error *error) {
    struct run *run = loading->run;
    const struct load_request *request = loading->request;
    const uint64_t *results = loading->results;
    const char *section = request->of_orders ? "orders" : "users";
    return run_count(run, section, "created", results[RESULT_CREATED], error) &&
           run_count(run, section, "unchanged", results[RESULT_UNCHANGED], error) &&
           run_count(run, section, "changed", results[RESULT_REPLACED] + results[RESULT_LEFT_ALONE],
                     error) &&
           run_count(run, section, "rejected", results[RESULT_REJECTED], error) &&
           (!request->of_orders || !request->skip_guests ||
            run_count(run, section, "skipped", results[RESULT_SKIPPED], error)) &&
           (!request->of_orders ||
            run_count(run, "times", "in_a_repeated_hour", loading->repeated_times, error)) &&
           (!run->options->dry_run || !loading->client ||
            forecast_report_cost(run, loading->client, loading->forecast_units, error));
}

bool load_files(struct run *run, struct file_range files, const struct load_request *request,
                rekey_error *error) {
    struct loading loading = {.run = run, .files = files, .request = request};
    struct table_facts facts;
    bool ok = orders_connect(run, request->table, &loading.client, &facts, error) &&
              check_table(&loading, &facts, error) &&
              loading_run(&loading, terms_of(&loading, &facts), error);
    ok = report_results(&loading, KEEP_FIRST(ok, error)) && ok;
    orders_disconnect(run, loading.client);
    return ok;
}

bool load(struct run *run, struct words inputs, const struct load_request *request,
          rekey_error *error) {
    if (!load_check_request(request, error) ||
        !run_list_files(run, inputs, (struct destination){0}, error))
        return false;
    bool alone = inputs.count == 1 && !vector_count(&run->list.folders) && !request->shard.count;
    return run_begin(run, alone ? run->list.files.items->name : NULL, error) &&
           load_files(run, file_list_all(&run->list), request, error);
}
