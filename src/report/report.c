#include "report/report.h"

#include "base/clock.h"
#include "base/json.h"
#include "report/exit_code.h"

#include <math.h>

static json_t *rows_json(struct row_counts rows) {
    return json_pack("{sI sI sI sI}", "read", (json_int_t)rows.read, "written",
                     (json_int_t)rows.written, "rejected", (json_int_t)rows.rejected, "skipped",
                     (json_int_t)rows.skipped);
}

static json_t *error_json(const char *message) {
    if (!message)
        return json_null();
    rekey_error copy;
    snprintf(copy.message, sizeof copy.message, "%s", message);
    text_remove_quoted(copy.message);
    return json_escaped(copy.message);
}

static const char *file_status(const struct run *run, const struct run_file *file) {
    static const char *const NAMES[] = {
        [OUTCOME_SKIPPED] = "skipped", [OUTCOME_OK] = "ok", [OUTCOME_REJECTS] = "rejects"};
    if (file->outcome == OUTCOME_NOT_STARTED)
        return stop_raised(run->runtime->stop) ? "interrupted" : "failed";
    if (file->outcome == OUTCOME_FAILED)
        return file->failure == REKEY_INTERRUPTED ? "interrupted" : "failed";
    return NAMES[file->outcome];
}

static json_t *file_json(const struct run *run, const struct run_file *file) {
    const char *why = file->outcome == OUTCOME_NOT_STARTED ? "not started" : file->error;
    json_t *entry = json_pack("{ss* so so ss so so}", "step", file->step, "input",
                              json_escaped(file->input.text), "output",
                              json_escaped(file->output.text), "status", file_status(run, file),
                              "error", error_json(why), "rows", rows_json(file->rows));
    if (!file->details || json_object_update(entry, file->details) == 0)
        return entry;
    json_decref(entry);
    return NULL;
}

/* Also adds up the rows, and finds the first error. A job's rows count once, as they are
 * translated. */
static json_t *files_json(const struct run *run, struct row_counts *rows, const char **message) {
    json_t *files = json_array();
    struct file_range all = file_list_all(&run->list);
    for (const struct run_file *file = all.begin; file < all.end; file++) {
        if (file->outcome == OUTCOME_ELSEWHERE)
            continue;
        files = json_with_item(files, file_json(run, file));
        if (!file->step || file->output.type) {
            row_counts_add_input(rows, file->rows);
            rows->written += file->rows.written;
        }
        *message = *message ? *message : file->error;
    }
    return files;
}

static json_t *dynamodb_json(struct meter *meter) {
    struct dynamodb_usage usage;
    meter_read(meter, &usage);
    return json_pack("{sI sI sI sf sf so}", "requests", (json_int_t)usage.requests, "retries",
                     (json_int_t)usage.retries, "throttled", (json_int_t)usage.throttled,
                     "read_units", usage.read_units, "write_units", usage.write_units, "latency_ms",
                     histogram_json(&usage.latency));
}

static json_t *timeline_json(const struct meter *meter) {
    json_t *timeline = json_array();
    for (const struct timeline_point *at = meter->timeline;
         at < meter->timeline + meter->sample_count; at++)
        timeline = json_with_item(timeline, json_pack("{sf sI sI sI}", "seconds", at->seconds,
                                                      "rows", (json_int_t)at->rows, "requests",
                                                      (json_int_t)at->requests, "throttled",
                                                      (json_int_t)at->throttled));
    return timeline;
}

json_t *report_build(struct run *run, const rekey_error *failure) {
    enum exit_code code = exit_code_of_run(run, failure);
    const char *status = code == EXIT_DONE                 ? "ok"
                         : code == EXIT_FINDINGS           ? "rejects"
                         : stop_raised(run->runtime->stop) ? "interrupted"
                                                           : "failed";
    struct row_counts rows = {0};
    const char *message = failure ? failure->message : NULL;
    json_t *files = files_json(run, &rows, &message);
    double seconds = round((clock_now() - run->started) * 1e3) / 1e3;
    meter_sample(&run->meter, seconds, run->runtime->progress->rows, true);
    json_t *report =
        json_pack("{si ss ss ss si so ss sf sb sn so s{} so}", "format", 1, "version",
                  REKEY_VERSION, "command", run->command, "status", status, "exit_code", code,
                  "error", error_json(message), "started_at", clock_iso_8601(run->started_at).text,
                  "seconds", seconds, "dry_run", run->options->dry_run, "store", "rows",
                  rows_json(rows), "ids", "dynamodb", dynamodb_json(&run->meter));
    const char *key;
    json_t *section;
    json_object_foreach(run->sections, key, section) {
        report = json_with_member(report, key, json_incref(section));
    }
    report = json_with_member(report, "timeline", timeline_json(&run->meter));
    return json_with_member(report, "files", files);
}

bool report_text(const json_t *report, struct buffer *text, rekey_error *error) {
    bool ok = json_append_text(text, report, JSON_INDENT(2) | JSON_REAL_PRECISION(12), error);
    buffer_append_slice(text, SLICE("\n"));
    return ok && buffer_check(text, error);
}
