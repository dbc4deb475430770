#include "commands/mappings/import.h"
#include "cli/command.h"

static bool run_import(struct run *run, const struct arguments *arguments, rekey_error *error) {
    struct import_request request = {arguments->operands, arguments->store, arguments->columns.ids,
                                     arguments->uuid_column};
    return import_crosswalks(run, &request, error);
}

const struct command IMPORT_COMMAND = {
    .name = "import",
    .synopsis = "FILE... [--id KIND=COLUMN --uuid COLUMN]",
    .summary = "adopt the mappings in an export or a crosswalk",
    .description =
        "Each FILE has the columns kind, old_id and new_id, or the two that --id and --uuid name; "
        "- is standard input. All rows are first held against each other and the store. If a row "
        "is bad, an ID would have two UUIDs, or a UUID would serve two IDs, those rows are listed "
        "and nothing is written. Never overwrites a mapping, and is safe to repeat.",
    .examples = "rekey import ids.csv.gz --dry-run\n"
                "rekey import crm.csv --id customer=legacy_no --uuid guid\n",
    .options = {OPTION_ID, OPTION_UUID, OPTION_DRY_RUN, OPTION_ALLOW, STORE_OPTIONS,
                READING_OPTIONS, REPORT_OPTIONS, OPTION_THREADS, PACING_OPTIONS, OPTION_HELP},
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .needs_store = true,
    .run = run_import,
};
