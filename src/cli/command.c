#include "cli/command.h"

#include "cli/console.h"
#include "report/metrics.h"
#include "report/report.h"
#include "report/summary.h"

#include <stdio.h>

enum exit_code command_failed(const rekey_error *error) {
    say("%s", error->message);
    return exit_code_for(error->status);
}

bool command_check_store_named(const struct arguments *arguments, rekey_error *error) {
    return (arguments->store.location && *arguments->store.location) ||
           FAIL_AS(error, REKEY_USAGE,
                   "name a store with --store or REKEY_STORE: a folder, or dynamodb://TABLE");
}

bool command_open_store(const struct arguments *arguments, enum store_mode mode,
                        const struct settings_change *change, struct rekey_store **store,
                        rekey_error *error) {
    struct store_options options = {arguments->runtime,
                                    .expect_identity = arguments->store.expect_identity};
    return store_open(arguments->store.location, mode, change, &options, store, error);
}

bool command_flush(rekey_error *error) {
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           FAIL_ERRNO(error, "cannot write standard output");
}

static enum exit_code publish_outcome(const struct run *run, const rekey_error *failure,
                                      bool quiet) {
    enum exit_code code = report_exit_code(run, failure);
    json_t *report = report_build(run, failure);
    const char *path = report_is_ours(run) ? run->report_path.text : NULL;
    const char *metrics = path && !run->options->dry_run ? run->options->metrics : NULL;
    rekey_error error;
    if (path && !report_write(path, report, &error)) {
        code = command_failed(&error);
        path = NULL;
    }
    if (report && metrics && !metrics_write(metrics, report, code, &error))
        code = command_failed(&error);
    if (report && (code != EXIT_DONE || !quiet))
        summary_print(report, path);
    json_decref(report);
    return code;
}

enum exit_code command_run_job(const struct arguments *arguments, command_job *job) {
    struct run run;
    struct console console;
    struct progress progress = {0};
    struct runtime runtime = arguments->runtime;
    runtime.progress = &progress;
    run_init(&run, &arguments->run, &runtime);
    console_start(&console, &run, &runtime, arguments);
    rekey_error error;
    bool ok = job(&run, arguments, &error);
    console_stop(&console);

    enum exit_code code = ok ? report_exit_code(&run, NULL) : command_failed(&error);
    if (run.begun)
        code = publish_outcome(&run, ok ? NULL : &error, arguments->runtime.quiet);
    run_free(&run);
    return code;
}
