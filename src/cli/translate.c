#include "commands/translate/translate.h"
#include "cli/command.h"

static bool run_translate(struct run *run, const struct arguments *arguments, rekey_error *error) {
    struct translate_request request = {arguments->operands, arguments->destination,
                                        arguments->columns, arguments->store};
    return translate(run, &request, error);
}

const struct command TRANSLATE_COMMAND = {
    .name = "translate",
    .synopsis = "INPUT... --id KIND=COLUMN... (-o FILE | --out-dir DIR)",
    .summary = "replace the legacy IDs in CSV files with their UUIDs",
    .description = "Gives each legacy ID its UUID, creating one if the ID is new, and leaves every "
                   "other byte as it is. An output appears whole or not at all, and only once its "
                   "mappings are durable. After any failure, run the same command again. An INPUT "
                   "of - is standard input.",
    .examples =
        "rekey translate orders.csv --id order=order_id --id customer=customer_id -o new.csv\n"
        "rekey translate history/*.csv.gz --id order=order_id --out-dir out --resume\n"
        "rekey translate orders.csv --id order=order_id -o new.csv --dry-run\n",
    .options = {OPTION_ID, OPTION_OUTPUT, OPTION_OUT_DIR, STORE_OPTIONS, COLUMN_OPTIONS,
                READING_OPTIONS, OPTION_MAX_REJECTS, OPTION_DRY_RUN, OPTION_RESUME, OPTION_SHARD,
                REPORT_OPTIONS, OPTION_SHA256, OPTION_THREADS, PACING_OPTIONS, OPTION_HELP},
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .needs_store = true,
    .draws_uuids = true,
    .run = run_translate,
};
