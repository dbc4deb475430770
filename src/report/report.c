#include "report/report.h"

#include "base/clock.h"
#include "base/json.h"
#include "io/atomic_file.h"
#include "run/file_list.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>
#include <xxhash.h>

static bool name_report(struct run *run, const char *name, rekey_error *error) {
    const struct run_options *options = run->options;
    struct path *path = &run->report_path;
    if (options->report)
        return path_format(path, error, "%s", options->report);
    if (name)
        return path_format(path, error, "%s/%s.report.json", run->runtime->work_dir, name);
    if (options->shard.count)
        return path_format(path, error, "%s/report-%u-of-%u.json", run->runtime->work_dir,
                           options->shard.index, options->shard.count);
    return path_format(path, error, "%s/report.json", run->runtime->work_dir);
}

/* A shared lock on this byte of the report's folder shows that a run is under way, and unlike a
 * lock file leaves nothing behind. */
static off_t byte_for_report(const struct run *run) {
    const char *name = path_name(run->report_path.text);
    return (off_t)(XXH3_64bits(name, strlen(name)) >> 2);
}

bool report_reserve(struct run *run, const char *name, rekey_error *error) {
    if (!name_report(run, name, error) || !file_list_check_side_files(run, error) ||
        !folder_make(run->runtime->work_dir, 0700, error))
        return false;
    struct path folder = path_folder(run->report_path.text);
    if (!folder_make(folder.text, 0777, error))
        return false;
    run->report_folder = open(folder.text, O_RDONLY | O_CLOEXEC);
    if (run->report_folder < 0 || faccessat(run->report_folder, ".", W_OK, AT_EACCESS) != 0)
        return FAIL_ERRNO(error, "cannot write %s", run->report_path.text);
    file_try_lock(run->report_folder, F_RDLCK, byte_for_report(run));
    return true;
}

bool report_is_ours(const struct run *run) {
    return (run->got_lock && !run->refused_lock) ||
           !file_locked_by_other(run->report_folder, byte_for_report(run));
}

static enum exit_code worse(enum exit_code a, enum exit_code b) {
    const enum exit_code worst_first[] = {EXIT_USAGE, EXIT_FAILED, EXIT_TRY_LATER, EXIT_FINDINGS};
    for (size_t i = 0; i < COUNT_OF(worst_first); i++)
        if (a == worst_first[i] || b == worst_first[i])
            return worst_first[i];
    return EXIT_DONE;
}

enum exit_code report_exit_code(const struct run *run, const rekey_error *failure) {
    enum exit_code code = failure         ? exit_code_for(failure->status)
                          : run->findings ? EXIT_FINDINGS
                                          : EXIT_DONE;
    for (const struct run_file *file = run->files; file < run->files + run->file_count; file++) {
        if (file->outcome == OUTCOME_FAILED)
            code = worse(code, exit_code_for(file->failure));
        if (file->outcome == OUTCOME_REJECTS)
            code = worse(code, EXIT_FINDINGS);
    }
    return code;
}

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

/* Also adds up the rows, and finds the first error. */
static json_t *files_json(const struct run *run, struct row_counts *rows, const char **message) {
    json_t *files = json_array();
    for (const struct run_file *file = run->files; file < run->files + run->file_count; file++) {
        const char *why = file->outcome == OUTCOME_NOT_STARTED ? "not started" : file->error;
        json_t *entry = json_pack("{so so ss so so}", "input", json_escaped(file->input), "output",
                                  json_escaped(file->output), "status", file_status(run, file),
                                  "error", error_json(why), "rows", rows_json(file->rows));
        if (json_array_append_new(files, entry) != 0) {
            json_decref(files);
            return NULL;
        }
        rows->read += file->rows.read;
        rows->written += file->rows.written;
        rows->rejected += file->rows.rejected;
        rows->skipped += file->rows.skipped;
        *message = *message ? *message : file->error;
    }
    return files;
}

json_t *report_dynamodb(const struct dynamodb_usage *usage) {
    return json_pack("{sI sI sI sf sf so}", "requests", (json_int_t)usage->requests, "retries",
                     (json_int_t)usage->retries, "throttled", (json_int_t)usage->throttled,
                     "read_units", usage->read_units, "write_units", usage->write_units,
                     "latency_ms", histogram_json(&usage->latency));
}

json_t *report_build(const struct run *run, const rekey_error *failure) {
    enum exit_code code = report_exit_code(run, failure);
    const char *status = code == EXIT_DONE                 ? "ok"
                         : code == EXIT_FINDINGS           ? "rejects"
                         : stop_raised(run->runtime->stop) ? "interrupted"
                                                           : "failed";
    struct row_counts rows = {0};
    const char *message = failure ? failure->message : NULL;
    json_t *files = files_json(run, &rows, &message);
    json_t *report = json_pack(
        "{si ss so ss sf sb sn so s{} so}", "format", 1, "status", status, "error",
        error_json(message), "started_at", clock_iso_8601(run->started_at).text, "seconds",
        round((clock_now() - run->started) * 1e3) / 1e3, "dry_run", run->options->dry_run, "store",
        "rows", rows_json(rows), "ids", "dynamodb", report_dynamodb(&(struct dynamodb_usage){0}));
    bool ok = !run->sections || json_object_update(report, run->sections) == 0;
    if (json_object_set_new(report, "files", files) == 0 && ok)
        return report;
    json_decref(report);
    return NULL;
}

bool report_write(const char *path, const json_t *report, rekey_error *error) {
    struct buffer text = {0};
    bool ok = json_append_text(&text, report, JSON_INDENT(2) | JSON_REAL_PRECISION(12), error);
    buffer_append_slice(&text, SLICE("\n"));
    ok = ok && buffer_check(&text, error) && side_file_replace(path, buffer_slice(&text), error);
    buffer_free(&text);
    return ok;
}
