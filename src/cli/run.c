#include "cli/command.h"
#include "commands/job/job.h"

static void name_job_file(struct arguments *arguments) {
    arguments->job_file = arguments->operands.items[0];
}

static bool run_job(struct run *run, const struct arguments *arguments, rekey_error *error) {
    return command_check_store_named(arguments, error) && job_run(run, arguments->job, error);
}

const struct command RUN_COMMAND = {
    .name = "run",
    .synopsis = "JOB.yml",
    .summary = "translate and load all the tables that a job file describes",
    .description =
        "Translates each table's files in turn, then loads users, then orders, under one report. "
        "The file's keys are the long options of translate and load; an option given here beats "
        "it. A file that no table takes fails. After any failure, run the same command again.",
    .examples = "rekey run job.yml --dry-run\n"
                "rekey run job.yml --resume\n",
    .options = {JOB_OPTIONS, OPTION_MAX_REJECTS, OPTION_ALLOW, OPTION_OVERWRITE, OPTION_THREADS,
                OPTION_HELP},
    .least_operands = 1,
    .most_operands = 1,
    .draws_uuids = true,
    .run = run_job,
    .complete = name_job_file,
};
