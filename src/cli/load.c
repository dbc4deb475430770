#include "commands/orders/load.h"
#include "cli/command.h"
#include "cli/orders.h"
#include "rewrite/doubts.h"

struct load_request load_request_from(const struct arguments *arguments, bool of_orders) {
    return (struct load_request){.table = arguments->table,
                                 .of_orders = of_orders,
                                 .user_column = arguments->user_column,
                                 .order_column = arguments->order_column,
                                 .time_columns = arguments->time_columns,
                                 .time_formats = arguments->time_formats,
                                 .timezone = arguments->timezone,
                                 .raw_ids = arguments->raw_ids,
                                 .skip_guests = arguments->skip_guests,
                                 .shard = arguments->run.shard,
                                 .overwrite = arguments->overwrite,
                                 .repair = arguments->repair};
}

static bool load_as(bool of_orders, struct run *run, const struct arguments *arguments,
                    rekey_error *error) {
    struct load_request request = load_request_from(arguments, of_orders);
    return load(run, arguments->operands, &request, error);
}

static bool run_load_users(struct run *run, const struct arguments *arguments, rekey_error *error) {
    return load_as(false, run, arguments, error);
}

static bool run_load_orders(struct run *run, const struct arguments *arguments,
                            rekey_error *error) {
    return load_as(true, run, arguments, error);
}

#define LOAD_OPTIONS                                                                  \
    READING_OPTIONS, OPTION_MAX_REJECTS, OPTION_ALLOW, OPTION_DRY_RUN, OPTION_RESUME, \
        OPTION_SHARD, REPORT_OPTIONS, OPTION_SHA256, OPTION_THREADS, PACING_OPTIONS, OPTION_HELP

const struct command LOAD_USERS_COMMAND = {
    .name = "load users",
    .synopsis = "FILE... --table NAME --user COLUMN",
    .summary = "register the users of translated files in the orders table",
    .description =
        "Registers each user that is not in the table yet, with the row's columns and a count of "
        "no orders. A stored user that differs from the file is left alone, unless --overwrite is "
        "given. A count is never reset. After any failure, run the same command again.",
    .examples = "rekey load users customers.new.csv --table Orders --user customer_id\n",
    .options = {LOAD_USERS_OPTIONS, LOAD_OPTIONS},
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run_load_users,
};

const struct command LOAD_ORDERS_COMMAND = {
    .name = "load orders",
    .synopsis = "FILE... --table NAME --user COLUMN --order COLUMN --time COLUMN",
    .summary = "place the orders of translated files in the orders table",
    .description =
        "Gathers the rows of each order from all the files, and stores it once, whole, "
        "and only for a user who exists. The user's count rises in the same transaction. A stored "
        "order that differs from the file is left alone, unless --overwrite is given. "
        "After any failure, run the same command again.",
    .examples = "rekey load orders new.csv --table Orders --user customer_id --order order_id "
                "--time placed_at\n"
                "rekey load orders new.csv --table Orders --user Customer --order Invoice --time "
                "Date --time-format '%d.%m.%Y %H:%M' --timezone Europe/Berlin\n",
    .options = {LOAD_ORDERS_OPTIONS, LOAD_OPTIONS},
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run_load_orders,
};
