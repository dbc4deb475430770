#include "commands/orders/audit.h"
#include "cli/command.h"

static bool run_audit(struct run *run, const struct arguments *arguments, rekey_error *error) {
    const char *table = arguments->table;
    return audit(run, table, arguments->repair, error);
}

const struct command AUDIT_COMMAND = {
    .name = "audit",
    .synopsis = "--table NAME [--repair]",
    .summary = "check the orders table, and repair its counts",
    .description = "Lists wrong counts, orders without a user and orders stored twice. The exit "
                   "code is 3 if any fault is left. Safe beside live writers: each fault is "
                   "confirmed, and a count is repaired only if it has not moved since.",
    .examples = "rekey audit --table Orders\n"
                "rekey audit --table Orders --repair\n",
    .options = {OPTION_TABLE, OPTION_REPAIR, REPORT_OPTIONS, PACING_OPTIONS, OPTION_HELP},
    .run = run_audit,
};
