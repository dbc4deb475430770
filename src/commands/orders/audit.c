#include "commands/orders/audit.h"

#include "base/clock.h"
#include "commands/orders/auditing.h"
#include "commands/orders/load.h"
#include "commands/orders/loading.h"
#include "commands/orders/partition.h"
#include "io/stream.h"

#define SORTER_BYTES (24 * MIB)

/* ---- The files ---- */

static bool print_change(struct auditing *auditing, struct slice id, const char *difference,
                         rekey_error *error) {
    auditing->counts[AUDIT_CHANGED]++;
    return auditing_print(auditing, error, "%.*s: changed: stored %s", SLICE_ARGS(id), difference);
}

static bool see_user(void *context, const struct entry *user, enum load_result result,
                     const char *difference, rekey_error *error) {
    struct auditing *auditing = context;
    if (result == RESULT_LEFT_ALONE)
        return print_change(auditing, user->user, difference, error);
    auditing->counts[AUDIT_MISSING] += result == RESULT_CREATED;
    return result != RESULT_CREATED ||
           auditing_print(auditing, error, "%.*s: missing: no such user is stored",
                          SLICE_ARGS(user->user));
}

static bool see_order(void *context, const struct entry *order, enum load_result result,
                      const char *difference, rekey_error *error) {
    struct auditing *auditing = context;
    int64_t time = order->facts.time;
    if (result != RESULT_REJECTED && time != NO_TIME) {
        auditing->first_time = time < auditing->first_time ? time : auditing->first_time;
        auditing->last_time = time > auditing->last_time ? time : auditing->last_time;
    }
    bool is_absent = result == RESULT_CREATED || result == RESULT_SKIPPED;
    struct sighting sighting = {is_absent ? SIGHTING_MISSING : SIGHTING_IN_FILES, order->order,
                                .user = order->user};
    return auditing_add_sighting(auditing, sighting, error) &&
           (result != RESULT_LEFT_ALONE || print_change(auditing, order->order, difference, error));
}

static bool compare_set(struct auditing *auditing, struct input_set set, rekey_error *error) {
    struct load_request request = *set.request;
    request.overwrite = false;
    request.shard = (struct shard){0};
    struct loading loading = {auditing->run, set.files, &request, auditing->client,
                              .observer = {request.of_orders ? see_order : see_user, auditing}};
    struct terms terms = {.purpose = work_owner(work_owner(0, request.table), "audit")};
    bool ok = set.files.begin == set.files.end || loading_run(&loading, terms, error);
    for (const struct run_file *file = set.files.begin; file < set.files.end; file++)
        auditing->lacks_files |=
            file->outcome == OUTCOME_FAILED || file->outcome == OUTCOME_NOT_STARTED;
    return ok;
}

/* ---- The table ---- */

static bool see_item(void *context, const json_t *item, rekey_error *error) {
    struct auditing *auditing = context;
    struct progress *progress = auditing->run->runtime->progress;
    progress->rows++;
    progress_advance(progress, 1);
    rekey_uuid room;
    if (item_is_owner(item))
        return auditing_add_sighting(auditing,
                                     (struct sighting){SIGHTING_OWNER, order_id_of(item, &room),
                                                       .user = attribute_string(item, "user")},
                                     error);
    return tally_add(&auditing->tally, item, error) &&
           (!item_is_order(item) ||
            auditing_add_sighting(auditing,
                                  (struct sighting){SIGHTING_COPY, order_id_of(item, &room),
                                                    attribute_string(item, "pk"),
                                                    attribute_string(item, "sk")},
                                  error));
}

static bool scan(struct auditing *auditing, rekey_error *error) {
    struct table_scan scan = {see_item, auditing, KEYS_AND_COUNT ", #user", .escaped_name = "user"};
    progress_step(auditing->run->runtime->progress, "scanning the table", 0);
    bool ok = table_scan(auditing->client, &scan, error);
    auditing->settled_at = clock_now() + SETTLING_SECONDS;
    return ok;
}

static bool audit_table(struct auditing *auditing, const struct input_set *sets, size_t count,
                        rekey_error *error) {
    struct run *run = auditing->run;
    const struct runtime *runtime = run->runtime;
    const struct load_request *request = auditing->request;
    struct table_facts facts;
    if (!orders_connect(run, request->table, &auditing->client, &facts, error) ||
        (request->repair && !orders_table_check_region(auditing->client, &facts, error)) ||
        !stream_open(NULL, (struct barrier){0}, runtime->stop, &auditing->output, error))
        return false;
    bool ok =
        sorter_create(runtime->work_dir, SORTER_BYTES, runtime->stop, &auditing->by_order, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = compare_set(auditing, sets[i], error);
    if (ok && request->of_orders && !auditing->lacks_files)
        ok = tally_start(&auditing->tally, run, SORTER_BYTES, error) && scan(auditing, error) &&
             auditing_check_users(auditing, error) && auditing_check_orders(auditing, error);
    progress_step(runtime->progress, NULL, 0);
    return stream_flush(auditing->output, KEEP_FIRST(ok, error)) && ok;
}

static bool report_counts(const struct auditing *auditing, bool against_files, rekey_error *error) {
    static const char *const KEYS[AUDIT_COUNTS] = {"users",
                                                   "orders",
                                                   "wrong_counts",
                                                   "repaired",
                                                   "orders_without_user",
                                                   "orders_stored_twice",
                                                   "wrong_owners",
                                                   "owners_written",
                                                   "orders_without_owner",
                                                   "missing_orders",
                                                   "changed_orders",
                                                   "extra_orders"};
    struct run *run = auditing->run;
    const _Atomic uint64_t *counts = auditing->counts;
    run->findings |= counts[AUDIT_WRONG_COUNTS] > counts[AUDIT_REPAIRED] ||
                     counts[AUDIT_WITHOUT_USER] || counts[AUDIT_STORED_TWICE] ||
                     counts[AUDIT_WRONG_OWNERS] || counts[AUDIT_MISSING] || counts[AUDIT_CHANGED] ||
                     counts[AUDIT_EXTRA];
    if (!auditing->request->of_orders)
        return run_count(run, "audit", "missing_users", counts[AUDIT_MISSING], error) &&
               run_count(run, "audit", "changed_users", counts[AUDIT_CHANGED], error);
    bool ok = true;
    for (size_t i = 0; ok && i < (against_files ? AUDIT_COUNTS : AUDIT_MISSING); i++)
        ok = run_count(run, "audit", KEYS[i], counts[i], error);
    return ok;
}

bool audit_sets(struct run *run, const struct input_set *sets, size_t count, rekey_error *error) {
    struct auditing auditing = {run, sets->request, .first_time = INT64_MAX, .last_time = INT64_MIN,
                                .mutex = PTHREAD_MUTEX_INITIALIZER};
    bool ok = audit_table(&auditing, sets, count, error);
    ok =
        report_counts(&auditing, sets->files.begin != sets->files.end, KEEP_FIRST(ok, error)) && ok;
    uint64_t unprotected = auditing.counts[AUDIT_WITHOUT_OWNER];
    if (ok && unprotected)
        runtime_remark(run->runtime,
                       "%s could be stored again under another user; --repair adds the "
                       "owner items that prevent it",
                       counted(unprotected, "order").text);
    stream_close(auditing.output);
    tally_free(&auditing.tally);
    sorter_free(auditing.by_order);
    buffer_free(&auditing.record);
    orders_disconnect(run, auditing.client);
    return ok;
}

bool audit(struct run *run, struct words inputs, const struct load_request *request,
           rekey_error *error) {
    if (!inputs.count &&
        (request->user_column || request->order_column || request->time_columns.count))
        return FAIL_AS(error, REKEY_USAGE,
                       "--user, --order and --time are columns of files; name the files");
    return (inputs.count ? load_check_request(request, error)
                         : orders_table_check_named(request->table, error)) &&
           run_list_files(run, inputs, (struct destination){0}, error) &&
           run_begin(run, "audit", error) &&
           audit_sets(run, &(struct input_set){file_list_all(&run->list), request}, 1, error);
}
