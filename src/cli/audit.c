#include "commands/orders/audit.h"
#include "cli/command.h"
#include "cli/orders.h"
#include "rewrite/doubts.h"

static bool run_audit(struct run *run, const struct arguments *arguments, rekey_error *error) {
    struct load_request request = load_request_from(arguments, true);
    return audit(run, arguments->operands, &request, error);
}

const struct command AUDIT_COMMAND = {
    .name = "audit",
    .synopsis = "[FILE... --user COLUMN --order COLUMN --time COLUMN] --table NAME [--repair]",
    .summary = "check the orders table, also against files, and repair it",
    .description =
        "Lists wrong counts, orders without a user and orders stored twice. Given files, it also "
        "lists each order that is missing, changed, or extra within their span of time. The exit "
        "code is 3 if any fault is left. --repair mends counts and adds owner items. Safe beside "
        "live writers: each fault is confirmed after a pause, and mended only if it has not moved "
        "since.",
    .examples =
        "rekey audit --table Orders --repair\n"
        "rekey audit new.csv --table Orders --user customer_id --order order_id --time placed_at\n",
    .options = {ORDER_ROW_OPTIONS, OPTION_REPAIR, READING_OPTIONS, OPTION_MAX_REJECTS, OPTION_ALLOW,
                REPORT_OPTIONS, OPTION_SHA256, OPTION_THREADS, PACING_OPTIONS, OPTION_HELP},
    .most_operands = SIZE_MAX,
    .run = run_audit,
};
