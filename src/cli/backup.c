#include "commands/mappings/backup.h"
#include "cli/command.h"

static bool run_backup(struct run *run, const struct arguments *arguments, rekey_error *error) {
    const char *path = arguments->destination.file;
    return path ? back_up_store(run, &arguments->store, path, error)
                : FAIL_AS(error, REKEY_USAGE, "give -o FILE (- for standard output)");
}

const struct command BACKUP_COMMAND = {
    .name = "backup",
    .synopsis = "-o FILE",
    .summary = "save a store in one file",
    .description =
        "Writes the store's identity, kinds and mappings, compressed and with checksums, "
        "to a file of mode 0600. Other runs may go on meanwhile: it holds at least every "
        "mapping that was durable when it began.",
    .examples = "rekey backup -o ids.backup\n"
                "rekey backup -o s3://bucket/backups/monday.backup\n",
    .options = {OPTION_OUTPUT, STORE_OPTIONS, REPORT_OPTIONS, READ_PACING_OPTIONS, OPTION_HELP},
    .needs_store = true,
    .run = run_backup,
};
