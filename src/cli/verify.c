#include "commands/verify/verify.h"
#include "cli/command.h"

static bool run_verify(struct run *run, const struct arguments *arguments, rekey_error *error) {
    struct words files = arguments->operands;
    if (!files.count && !arguments->columns.ids.count)
        return verify_store(run, &arguments->store, error);
    if (files.count != 2)
        return FAIL_AS(error, REKEY_USAGE,
                       "name both a source and its translation; to check the store, name neither "
                       "and give no --id");
    struct verify_request request = {files.items[0], files.items[1], arguments->columns,
                                     arguments->store};
    return verify_translation(run, &request, error);
}

const struct command VERIFY_COMMAND = {
    .name = "verify",
    .synopsis = "[SOURCE TRANSLATED --id KIND=COLUMN...]",
    .summary = "check a translation against its source, or check the store",
    .description = "Names, by line, each wrong UUID, unknown ID, changed cell, and missing or "
                   "extra row. Give the options with which SOURCE was translated. With no files, "
                   "checks that every value in the store is a UUID and that none serves two IDs. "
                   "Any finding gives exit code 3. Changes neither the files nor the store.",
    .examples = "rekey verify orders.csv new.csv --id order=order_id --id customer=customer_id\n"
                "rekey verify\n",
    .options = {OPTION_ID, STORE_OPTIONS, COLUMN_OPTIONS, READING_OPTIONS, REPORT_OPTIONS,
                OPTION_THREADS, READ_PACING_OPTIONS, OPTION_HELP},
    .most_operands = 2,
    .needs_store = true,
    .run = run_verify,
};
