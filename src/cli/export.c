#include "commands/mappings/export.h"
#include "cli/command.h"

static bool run_export(struct run *run, const struct arguments *arguments, rekey_error *error) {
    if (!export_store(run, &arguments->store, arguments->destination.file, error))
        return false;
    runtime_remark(run->runtime, "an export holds no rules; before importing it, run: %s",
                   json_string_value(json_object_get(run->sections, EXPORT_INIT_COMMAND)));
    return true;
}

static void default_to_stdout(struct arguments *arguments) {
    if (!arguments->destination.file)
        arguments->destination.file = "-";
}

const struct command EXPORT_COMMAND = {
    .name = "export",
    .synopsis = "[-o FILE]",
    .summary = "write all mappings as CSV",
    .description = "Writes the columns kind, old_id and new_id, sorted, to standard output or to a "
                   "file of mode 0600. The kinds' rules and tokens are not in it: the summary and "
                   "the report give the init command that declares them again. If a table has "
                   "items that are no mappings, they are listed and the exit code is 3.",
    .examples = "rekey export -o ids.csv.gz\n",
    .options = {OPTION_OUTPUT, STORE_OPTIONS, REPORT_OPTIONS, READ_PACING_OPTIONS, OPTION_HELP},
    .needs_store = true,
    .run = run_export,
    .complete = default_to_stdout,
};
