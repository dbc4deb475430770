#include "commands/mappings/restore.h"
#include "cli/command.h"

static bool run_restore(struct run *run, const struct arguments *arguments, rekey_error *error) {
    return (arguments->run.dry_run || command_check_store_named(arguments, error)) &&
           restore_store(run, &arguments->store, arguments->operands.items[0], error);
}

const struct command RESTORE_COMMAND = {
    .name = "restore",
    .synopsis = "FILE",
    .summary = "make a new store from a backup",
    .description = "Checks the whole backup, and then makes a folder or a table with the same "
                   "identity, kinds and mappings, which is not frozen. Nothing can use the store "
                   "until it is whole; after any failure, run the same command again. --dry-run "
                   "only checks the backup, and needs no store. A FILE of - is standard input.",
    .examples = "rekey restore ids.backup --store ./ids\n"
                "rekey restore ids.backup --store dynamodb://LegacyIDsTable\n",
    .options = {OPTION_DRY_RUN, STORE_OPTIONS, REPORT_OPTIONS, PACING_OPTIONS, OPTION_HELP},
    .least_operands = 1,
    .most_operands = 1,
    .run = run_restore,
};
