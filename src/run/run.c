#include "run/run.h"

#include "base/clock.h"
#include "run/path_list.h"
#include "run/receipts.h"
#include "run/rejects.h"
#include "store/store.h"

void run_init(struct run *run, const char *command, const struct run_options *options,
              const struct runtime *runtime) {
    *run = (struct run){command,
                        options,
                        runtime,
                        .started_at = time(NULL),
                        .started = clock_now(),
                        .meter = METER_INIT,
                        .report.folder = -1,
                        .mutex = PTHREAD_MUTEX_INITIALIZER};
}

bool run_list_files(struct run *run, struct words inputs, struct destination destination,
                    rekey_error *error) {
    run->destination = destination;
    return file_list_add(&run->list, inputs, destination, run->options, run->runtime, error);
}

/* ---- What is read and written ---- */

static bool add_rejects(struct path_list *paths, const struct run_file *file, const char *work_dir,
                        rekey_error *error) {
    struct work_files files = rejects_files(work_dir, file);
    for (size_t i = 0; i < WORK_OWN * COUNT_OF(files.endings); i++) {
        struct path path;
        if (!work_files_path(&files, i / WORK_OWN, i % WORK_OWN, 0, &path, error))
            return false;
        path_list_add_managed(paths, path.text, "rejects");
    }
    return true;
}

static bool add_file(struct run *run, struct path_list *paths, struct run_file *file,
                     const char *work_dir, rekey_error *error) {
    struct path input = {""}, output;
    const char *origin = file->input.text;
    if (file->obstacle)
        return true;
    if ((file->input.type &&
         !path_list_add(paths, file->input, PATH_READ, origin, &input, error)) ||
        (file->output.type &&
         !path_list_add(paths, file->output, run->list.reads_outputs ? PATH_READ : PATH_WRITTEN,
                        origin, &output, error)))
        return false;
    /* All that streams have in common is the name. */
    file->target = work_owner(
        0, file->output.type && !location_is_standard(file->output) ? output.text : input.text);
    return add_rejects(paths, file, work_dir, error);
}

/* Told now, since these are written only when all the work is done. */
static bool add_side_file(struct path_list *paths, struct location location, const char *option,
                          rekey_error *error) {
    struct file_facts facts = {0};
    struct path resolved;
    if (!location.type)
        return true;
    if (location.type == LOCATION_PATH &&
        !location_describe(location, paths->runtime, &facts, error))
        return false;
    if (facts.type > FILE_REGULAR || !*path_name(location.text))
        return FAIL_AS(error, REKEY_USAGE, "%s takes the name of a regular file, not '%s'", option,
                       location.text);
    return path_list_add(paths, location, PATH_WRITTEN, option, &resolved, error);
}

static bool add_local(struct path_list *paths, const char *text, const char *option,
                      enum path_use use, struct path *resolved, rekey_error *error) {
    struct location location;
    return !text ||
           (location_parse(text, LOCATION_STDOUT, &location, error) &&
            (location.type == LOCATION_PATH ||
             FAIL_AS(error, REKEY_USAGE, "%s takes a local path, not '%s'", option, text)) &&
            (use == PATH_WRITTEN ? add_side_file(paths, location, option, error)
                                 : path_list_add(paths, location, use, option, resolved, error)));
}

static bool check_paths(struct run *run, struct path_list *paths, rekey_error *error) {
    struct path work_dir, path;
    bool ok = true;
    for (size_t i = 0; ok && i < vector_count(&run->list.folders); i++)
        ok = path_list_add_input_folder(paths, run->list.folders.items[i], error);
    for (size_t i = 0; ok && i < run->also_read.count; i++)
        ok = add_local(paths, run->also_read.items[i], run->command, PATH_READ, &path, error);
    ok = ok &&
         add_local(paths, run->runtime->work_dir, "--work-dir", PATH_MANAGED, &work_dir, error) &&
         add_local(paths, run->store_location ? store_folder(run->store_location) : NULL,
                   "the store", PATH_MANAGED, &path, error) &&
         add_local(paths, run->options->metrics, "--metrics", PATH_WRITTEN, &path, error) &&
         add_side_file(paths, run->report.location, "--report", error) &&
         path_format(&path, error, "%s/" RECEIPTS_NAME, work_dir.text);
    if (ok)
        path_list_add_managed(paths, path.text, "receipts");
    struct file_range files = file_list_all(&run->list);
    for (struct run_file *file = files.begin; ok && file < files.end; file++)
        ok = add_file(run, paths, file, work_dir.text, error);
    return ok && path_list_check(paths, error);
}

/* A report replaces only that of the same command, for the same outputs or else the same input. */
static bool find_report_owner(struct run *run, rekey_error *error) {
    struct report_file *report = &run->report;
    struct location folder;
    struct path resolved = {""};
    if (!location_parse(run->destination.folder, LOCATION_PATH, &folder, error) ||
        (folder.type && !location_resolve(folder, &resolved, error)))
        return false;
    report->owner = *report->name.text && vector_count(&run->list.files) == 1
                        ? run->list.files.items->target
                        : work_owner(0, resolved.text);
    report->owner =
        work_owner(work_owner(report->owner, run->command), run->options->dry_run ? "dry" : "");
    report->got_lock = run->list.reads_outputs || !(folder.type || run->destination.file);
    return true;
}

bool run_begin(struct run *run, const char *name, rekey_error *error) {
    struct path_list paths = {run->runtime, .store = run->store_location};
    run->begun = report_file_name(&run->report, name, run->options, run->runtime, error) &&
                 check_paths(run, &paths, error) && find_report_owner(run, error) &&
                 folder_make(run->runtime->work_dir, 0700, error) &&
                 report_file_reserve(&run->report, run->runtime, error);
    path_list_free(&paths);
    return run->begun;
}

bool run_begin_on(struct run *run, const char *subject, rekey_error *error) {
    struct path name;
    return path_format(&name, error, "%s.%s", subject, run->command) &&
           run_begin(run, name.text, error);
}

/* ---- Under way ---- */

bool run_open_output(struct run *run, struct location location, struct output_options options,
                     struct output **output, rekey_error *error) {
    options.checksum = run->options->checksums;
    bool ok = (!run->destination.folder || location_make_folder(location, error)) &&
              output_open(location, options, run->runtime, output, error);
    if (ok)
        run->report.got_lock = true;
    else if (error->status == REKEY_TRY_LATER)
        run->report.refused_lock = true;
    return ok;
}

static bool set_section(struct run *run, const char *key, json_t *value) {
    if (!run->sections)
        run->sections = json_object();
    return json_object_set_new(run->sections, key, value) == 0;
}

bool run_add_section(struct run *run, const char *key, json_t *value, rekey_error *error) {
    pthread_mutex_lock(&run->mutex);
    bool ok = set_section(run, key, value);
    pthread_mutex_unlock(&run->mutex);
    return ok || FAIL_MEMORY(error);
}

bool run_count(struct run *run, const char *section, const char *key, uint64_t amount,
               rekey_error *error) {
    pthread_mutex_lock(&run->mutex);
    bool ok = json_object_get(run->sections, section) || set_section(run, section, json_object());
    json_t *figures = json_object_get(run->sections, section);
    json_int_t sum = json_integer_value(json_object_get(figures, key)) + (json_int_t)amount;
    ok = ok && json_object_set_new(figures, key, json_integer(sum)) == 0;
    pthread_mutex_unlock(&run->mutex);
    return ok || FAIL_MEMORY(error);
}

bool run_list_name(struct run *run, const char *section, const char *name, rekey_error *error) {
    pthread_mutex_lock(&run->mutex);
    if (!json_object_get(run->sections, section))
        set_section(run, section, json_array());
    json_t *names = json_object_get(run->sections, section);
    /* In order, so that the report does not depend on which file came first. */
    size_t at = 0;
    int order = -1;
    while (at < json_array_size(names) &&
           (order = strcmp(json_string_value(json_array_get(names, at)), name)) < 0)
        at++;
    bool ok = order == 0 || json_array_insert_new(names, at, json_string(name)) == 0;
    pthread_mutex_unlock(&run->mutex);
    return ok || FAIL_MEMORY(error);
}

void run_free(struct run *run) {
    file_list_free(&run->list);
    json_decref(run->sections);
    report_file_close(&run->report);
}
