#include "commands/mappings/export.h"
#include "cli/command.h"
#include "commands/mappings/seeding.h"

static bool run_export(struct run *run, const struct arguments *arguments, rekey_error *error) {
    struct destination destination = arguments->destination;
    if (destination.folder && (destination.file || !arguments->for_dynamodb))
        return FAIL_AS(error, REKEY_USAGE, "--out-dir is for --format dynamodb, in place of -o");
    if (arguments->for_dynamodb && arguments->store.salvage)
        return FAIL_AS(error, REKEY_USAGE, "--salvage writes CSV; import that into a sound store");
    return arguments->for_dynamodb ? export_seed(run, &arguments->store, destination, error)
                                   : export_store(run, &arguments->store, destination.file, error);
}

static void default_to_stdout(struct arguments *arguments) {
    if (!arguments->destination.file && !arguments->destination.folder)
        arguments->destination.file = "-";
}

const struct command EXPORT_COMMAND = {
    .name = "export",
    .synopsis = "[-o FILE] [--salvage] | --format dynamodb [-o FILE | --out-dir DIR]",
    .summary = "write all mappings as CSV, or for DynamoDB's import",
    .description =
        "Writes the columns kind, old_id and new_id, sorted, to standard output or to a "
        "file of mode 0600. The kinds' rules and tokens are not in it: the summary and "
        "the report give the init command that declares them again. If a table has "
        "items that are no mappings, they are listed and the exit code is 3; so it is for what "
        "--salvage finds lost in a damaged folder. --format dynamodb writes a frozen store, with "
        "its settings, as items for a new table; with --out-dir, in parts.",
    .examples = "rekey export -o ids.csv.gz\n"
                "rekey export --salvage -o saved.csv\n"
                "rekey export --format dynamodb --out-dir s3://bucket/seed/\n",
    .options = {OPTION_OUTPUT, OPTION_SALVAGE, OPTION_FORMAT, OPTION_OUT_DIR, STORE_OPTIONS,
                REPORT_OPTIONS, READ_PACING_OPTIONS, OPTION_HELP},
    .needs_store = true,
    .run = run_export,
    .complete = default_to_stdout,
};
