#include "cli/command.h"

#include "cli/console.h"
#include "cli/job_file.h"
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

static bool write_report(const struct run *run, const json_t *report, rekey_error *error) {
    struct buffer text = {0};
    bool ok = report_text(report, &text, error) &&
              report_file_write(&run->report, buffer_slice(&text), run->runtime, error);
    buffer_free(&text);
    return ok;
}

static enum exit_code account_for(struct run *run, const rekey_error *failure) {
    enum exit_code code = exit_code_of_run(run, failure);
    json_t *report = report_build(run, failure);
    bool ours = report_file_is_ours(&run->report);
    const char *path =
        ours && !location_is_standard(run->report.location) ? run->report.location.text : NULL;
    const char *metrics = ours && !run->options->dry_run ? run->options->metrics : NULL;
    rekey_error error;
    if (ours && !write_report(run, report, &error)) {
        code = command_failed(&error);
        path = NULL;
    }
    if (report && metrics && !metrics_write(metrics, report, code, &error))
        code = command_failed(&error);
    if (report && (code != EXIT_DONE || !run->runtime->quiet))
        summary_print(report, path);
    json_decref(report);
    return code;
}

static enum exit_code execute_run(const struct command *command, struct arguments *arguments) {
    struct run run;
    struct console console;
    struct progress progress = {0};
    arguments->runtime.progress = &progress;
    run_init(&run, command->name, &arguments->run, &arguments->runtime);
    run.store_location = arguments->store.location;
    console_start(&console, &run, arguments);
    rekey_error error;
    bool ok = command->run(&run, arguments, &error);
    console_stop(&console);
    enum exit_code code = ok ? exit_code_of_run(&run, NULL) : command_failed(&error);
    if (run.begun)
        code = account_for(&run, ok ? NULL : &error);
    run_free(&run);
    return code;
}

enum exit_code command_execute(const struct command *command, struct arguments *arguments) {
    if (command->complete)
        command->complete(arguments);
    arguments->store.may_create = command->draws_uuids && !arguments->columns.reverse;
    if (command->main)
        return command->main(arguments);
    struct job_file *job_file = NULL;
    rekey_error error;
    enum exit_code code = !arguments->job_file || job_file_read(arguments, &job_file, &error)
                              ? execute_run(command, arguments)
                              : command_failed(&error);
    job_file_free(job_file);
    return code;
}
