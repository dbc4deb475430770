#include "commands/verify/verify.h"
#include "cli/command.h"
#include "commands/job/job.h"

/* A job file says these of the job's own runs. */
static void ignore_what_is_for_running(struct arguments *arguments) {
    const enum option_id ignored[] = {OPTION_REPORT, OPTION_METRICS, OPTION_DRY_RUN,
                                      OPTION_RESUME, OPTION_SHARD,   OPTION_SHA256};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        arguments->fixed[ignored[i]] = true;
}

static bool run_verify(struct run *run, const struct arguments *arguments, rekey_error *error) {
    struct words files = arguments->operands;
    if (!arguments->job && (arguments->input || arguments->destination.folder))
        return FAIL_AS(error, REKEY_USAGE, "--input and --out-dir go with --job");
    if (!command_check_store_named(arguments, error))
        return false;
    if (arguments->job)
        return files.count ? FAIL_AS(error, REKEY_USAGE, "with --job, name no files")
                           : job_verify(run, arguments->job, arguments->repair, error);
    if (!files.count && !arguments->columns.ids.count && !arguments->repair)
        return verify_store(run, &arguments->store, error);
    if (files.count != 2)
        return FAIL_AS(error, REKEY_USAGE,
                       "name both a source and its translation; to check the store, name neither "
                       "and give no --id or --repair");
    struct verify_request request = {files.items[0], files.items[1], arguments->columns,
                                     arguments->store, arguments->repair};
    return verify_translation(run, &request, error);
}

const struct command VERIFY_COMMAND = {
    .name = "verify",
    .synopsis = "[SOURCE TRANSLATED --id KIND=COLUMN... | --job FILE]",
    .summary = "check a translation against its source, or check the store",
    .description = "Names, by line, each wrong UUID, unknown ID, changed cell, and missing or "
                   "extra row. Give the options with which SOURCE was translated; the two may be "
                   "folders. --job checks every table of a job, and audits its loads. With "
                   "neither, checks that every value in the store is a UUID and that none serves "
                   "two IDs. Any finding gives exit code 3. --repair adopts the UUIDs of IDs that "
                   "the store lacks, if nothing else differs; otherwise nothing is changed.",
    .examples = "rekey verify orders.csv new.csv --id order=order_id --id customer=customer_id\n"
                "rekey verify --job job.yml\n"
                "rekey verify\n",
    .options = {OPTION_ID, OPTION_REPAIR, OPTION_JOB, OPTION_INPUT, OPTION_OUT_DIR, STORE_OPTIONS,
                COLUMN_OPTIONS, READING_OPTIONS, REPORT_OPTIONS, OPTION_THREADS, PACING_OPTIONS,
                OPTION_HELP},
    .most_operands = 2,
    .complete = ignore_what_is_for_running,
    .run = run_verify,
};
