#include "run/run.h"

#include "base/clock.h"
#include "report/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum exit_code exit_code_for(rekey_status failure) {
    return failure == REKEY_USAGE       ? EXIT_USAGE
           : failure == REKEY_TRY_LATER ? EXIT_TRY_LATER
                                        : EXIT_FAILED;
}

void run_init(struct run *run, const struct run_options *options, const struct runtime *runtime) {
    *run = (struct run){.options = options,
                        .runtime = runtime,
                        .started_at = time(NULL),
                        .started = clock_now(),
                        .report_folder = -1,
                        .watching = PTHREAD_MUTEX_INITIALIZER};
}

bool run_begin(struct run *run, const char *name, rekey_error *error) {
    return run->begun = report_reserve(run, name, error);
}

bool run_lock_output(struct run *run, const char *path, mode_t mode, struct barrier barrier,
                     struct output **output, rekey_error *error) {
    bool ok = output_open(path, mode, barrier, run->runtime->stop, output, error);
    if (ok)
        run->got_lock = true;
    else if (error->status == REKEY_TRY_LATER)
        run->refused_lock = true;
    return ok;
}

bool run_add_section(struct run *run, const char *key, json_t *value, rekey_error *error) {
    if (!run->sections)
        run->sections = json_object();
    return json_object_set_new(run->sections, key, value) == 0 || FAIL_MEMORY(error);
}

void run_watch(struct run *run, struct dynamodb *client) {
    pthread_mutex_lock(&run->watching);
    run->dynamodb = client;
    pthread_mutex_unlock(&run->watching);
}

bool run_unwatch(struct run *run, rekey_error *error) {
    if (!run->dynamodb)
        return true;
    struct dynamodb_usage usage;
    dynamodb_usage(run->dynamodb, &usage);
    run_watch(run, NULL);
    return run_add_section(run, "dynamodb", report_dynamodb(&usage), error);
}

struct dynamodb_usage run_usage(struct run *run) {
    struct dynamodb_usage usage = {0};
    pthread_mutex_lock(&run->watching);
    if (run->dynamodb)
        dynamodb_usage(run->dynamodb, &usage);
    pthread_mutex_unlock(&run->watching);
    return usage;
}

void run_file_failed(struct run *run, struct run_file *file, const rekey_error *failure) {
    file->outcome = OUTCOME_FAILED;
    file->failure = failure->status;
    file->error = strdup(failure->message);
    if (failure->status != REKEY_INTERRUPTED)
        runtime_say(run->runtime, "%s", failure->message);
}

void run_free(struct run *run) {
    for (size_t i = 0; i < run->file_count; i++) {
        free(run->files[i].output);
        free(run->files[i].error);
    }
    free(run->files);
    json_decref(run->sections);
    if (run->report_folder >= 0)
        close(run->report_folder);
}
