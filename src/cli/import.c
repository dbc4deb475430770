#include "commands/mappings/import.h"
#include "cli/command.h"

static bool run_import(struct run *run, const struct arguments *arguments, rekey_error *error) {
    return import_crosswalk(run, &arguments->store, arguments->operands.items[0], error);
}

const struct command IMPORT_COMMAND = {
    .name = "import",
    .synopsis = "FILE",
    .summary = "adopt the mappings in an export or a crosswalk",
    .description = "FILE has the columns kind, old_id and new_id; - is standard input. The whole "
                   "file is first held against itself and the store. If a row is bad, an ID would "
                   "have two UUIDs, or a UUID would serve two IDs, those rows are listed and "
                   "nothing is written. Never overwrites a mapping, and is safe to repeat.",
    .examples = "rekey import ids.csv.gz --dry-run\n"
                "rekey import ids.csv.gz --store dynamodb://LegacyIDsTable\n",
    .options = {OPTION_DRY_RUN, STORE_OPTIONS, READING_OPTIONS, REPORT_OPTIONS, OPTION_THREADS,
                PACING_OPTIONS, OPTION_HELP},
    .least_operands = 1,
    .most_operands = 1,
    .needs_store = true,
    .run = run_import,
};
