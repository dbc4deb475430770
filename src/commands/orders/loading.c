#include "commands/orders/loading.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>

#define SORTER_BYTES (32 * MIB)
#define REFUSED_BYTES (8 * MIB)
#define YEAR_SECONDS (INT64_C(366) * 24 * 3600)

void loading_append_position(const struct loading *loading, uint64_t position,
                             struct buffer *text) {
    buffer_printf(text, "line %" PRIu64, position_line(position));
    if (loading->files.end - loading->files.begin > 1)
        buffer_printf(text, " of %s",
                      shown(slice_of(loading_file(loading, position)->input_name)).text);
}

/* ---- Accounting ---- */

/* A record of the refused rows is this, and then the reason. */
struct refused_row {
    uint64_t sort_key;
    struct row_place place;
    const char *cause;
};

bool loading_refuse_row(struct loading *loading, struct row_place place, struct refusal refusal,
                        rekey_error *error) {
    struct refused_row row = {htobe64(place.position), place, refusal.cause};
    buffer_clear(&loading->record);
    buffer_append(&loading->record, &row, sizeof row);
    buffer_append_slice(&loading->record, refusal.reason);
    loading_file(loading, place.position)->rows.rejected++;
    return buffer_check(&loading->record, error) &&
           sorter_add(loading->refused, buffer_slice(&loading->record), error);
}

bool loading_refuse(struct loading *loading, struct slice rows, struct refusal refusal,
                    rekey_error *error) {
    for (struct packed_row row; packed_row_take(&rows, &row);)
        if (!loading_refuse_row(loading, row.place, refusal, error))
            return false;
    return true;
}

void loading_skip(struct loading *loading, struct slice rows) {
    for (struct packed_row row; packed_row_take(&rows, &row);)
        loading_file(loading, row.place.position)->rows.skipped++;
}

static bool settle(struct loading *loading, const struct entry *entry, enum load_result result,
                   const char *difference, rekey_error *error) {
    struct progress *progress = loading->run->runtime->progress;
    struct load_observer observer = loading->observer;
    loading->results[result]++;
    progress->created += result == RESULT_CREATED && !observer.result;
    progress_advance(progress, !loading->rows); /* grouping counts rows, until they are freed */
    return !observer.result || observer.result(observer.context, entry, result, difference, error);
}

bool loading_accept(struct loading *loading, const struct entry *entry, enum load_result result,
                    rekey_error *error) {
    return settle(loading, entry, result, NULL, error);
}

bool loading_reject(struct loading *loading, const struct entry *entry, struct refusal refusal,
                    rekey_error *error) {
    return settle(loading, entry, RESULT_REJECTED, NULL, error) &&
           loading_refuse(loading, entry->rows, refusal, error);
}

bool loading_leave_alone(struct loading *loading, const struct entry *entry,
                         struct buffer *difference, rekey_error *error) {
    struct buffer reason = {0};
    if (loading->request->of_orders)
        buffer_printf(
            &reason,
            "the order %s is already stored, %s (--overwrite replaces all of its rows, so "
            "give it the whole order)",
            quoted(entry->order).text, buffer_string(difference));
    else
        buffer_printf(&reason, "the user is already stored, %s (to replace it, add --overwrite)",
                      buffer_string(difference));
    bool ok = buffer_check(difference, error) && buffer_check(&reason, error) &&
              settle(loading, entry, RESULT_LEFT_ALONE, buffer_string(difference), error) &&
              (loading->observer.result ||
               loading_refuse(loading, entry->rows,
                              (struct refusal){"stored otherwise", buffer_slice(&reason)}, error));
    buffer_free(&reason);
    return ok;
}

static bool add_reject(struct loading *loading, struct rejects *rejects, struct refused_row row,
                       struct slice reason, rekey_error *error) {
    buffer_clear(&loading->record);
    char *bytes = buffer_extend(&loading->record, row.place.size);
    struct bad_row bad = {position_line(row.place.position), buffer_slice(&loading->record),
                          .cause = row.cause};
    return buffer_check(&loading->record, error) &&
           spool_read(&loading->inputs, row.place.offset, bytes, row.place.size, error) &&
           rejects_add(rejects, &bad, reason, error);
}

static bool add_rejects(void *context, struct rejects *rejects, rekey_error *error) {
    struct loading *loading = context;
    while (rejects_count(rejects) < rejects->file->rows.rejected) {
        struct slice record;
        struct refused_row row;
        if (!sorter_next(loading->refused, &record, error))
            return false;
        if (!record.data)
            return FAIL_MEMORY(error); /* nothing else loses a row that was counted */
        memcpy(&row, record.data, sizeof row);
        /* An earlier file's are left over if it failed to list them. */
        if (loading_file(loading, row.place.position) == rejects->file &&
            !add_reject(loading, rejects, row, slice_from(record, sizeof row), error))
            return false;
    }
    return true;
}

/* ---- The steps ---- */

static bool group_and_write(void *context, rekey_error *error) {
    struct loading *loading = context;
    struct progress *progress = loading->run->runtime->progress;
    bool of_orders = loading->request->of_orders;
    progress_step(progress, "grouping rows", loading->row_count);
    bool ok = loading_group_rows(loading, error);
    sorter_free(loading->rows);
    loading->rows = NULL;
    static const char *const STEPS[2][2] = {{"comparing users", "comparing orders"},
                                            {"loading users", "loading orders"}};
    progress_step(progress, STEPS[loading_writes(loading)][of_orders], loading->entry_count);
    return ok &&
           (of_orders ? loading_store_orders(loading, error) : loading_store_users(loading, error));
}

static void free_loading(struct loading *loading) {
    for (size_t i = 0; i < vector_count(&loading->headers); i++)
        columns_free(&loading->headers.items[i]);
    vector_free(&loading->headers);
    free(loading->inputs_seen);
    spool_free(&loading->inputs);
    sorter_free(loading->rows);
    sorter_free(loading->entries);
    sorter_free(loading->refused);
    buffer_free(&loading->record);
    buffer_free(&loading->body);
}

bool loading_run(struct loading *loading, struct terms terms, rekey_error *error) {
    const struct runtime *runtime = loading->run->runtime;
    const struct load_request *request = loading->request;
    const char *folder = runtime->work_dir;
    size_t file_count = (size_t)(loading->files.end - loading->files.begin);
    loading->inputs = SPOOL_IN(folder);
    loading->latest_time = loading->run->started_at + YEAR_SECONDS;
    loading->inputs_seen = calloc(file_count + 1, sizeof *loading->inputs_seen);
    struct file_work work = {.work = loading_read_rows,
                             .finish = group_and_write,
                             .add_rejects = add_rejects,
                             .context = loading,
                             .terms = terms,
                             .never_skipped = loading->observer.result != NULL};
    bool ok = (loading->inputs_seen || FAIL_MEMORY(error)) &&
              time_rules_make(&loading->times, request->time_formats, request->timezone, error) &&
              sorter_create(folder, SORTER_BYTES, runtime->stop, &loading->rows, error) &&
              sorter_create(folder, SORTER_BYTES, runtime->stop, &loading->entries, error) &&
              sorter_create(folder, REFUSED_BYTES, runtime->stop, &loading->refused, error) &&
              driver_run(loading->run, loading->files, &work, error);
    progress_step(runtime->progress, NULL, 0);
    free_loading(loading);
    return ok;
}
