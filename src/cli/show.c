#include "commands/orders/show.h"
#include "cli/command.h"
#include "cli/console.h"

static enum exit_code run_show(const struct arguments *arguments) {
    struct show_request request = {arguments->table,
                                   arguments->operands.count ? arguments->operands.items[0] : NULL,
                                   arguments->order_column, arguments->latest};
    rekey_error error;
    bool found;
    if (!show(&request, &arguments->runtime, &found, &error))
        return command_failed(&error);
    if (!found)
        say("there is no %s '%s' in table %s (for a legacy ID, rekey lookup gives the UUID)",
            request.order ? "order" : "user", request.order ? request.order : request.user,
            request.table);
    return found ? EXIT_DONE : EXIT_FINDINGS;
}

const struct command SHOW_COMMAND = {
    .name = "show",
    .synopsis = "[USER] --table NAME [--latest N | --order UUID]",
    .summary = "print a user and their orders as JSON",
    .description = "Prints the user and their orders, newest first, or with --order only that one. "
                   "If there is no such user, null stands in their place. The exit code is 3 if "
                   "what was asked for is not there.",
    .examples = "rekey show \"$(rekey lookup customer 17850)\" --table Orders --latest 5\n"
                "rekey show --order \"$(rekey lookup order 536365)\" --table Orders\n",
    .options = {OPTION_TABLE, OPTION_ORDER, OPTION_LATEST, OPTION_READ_RATE, OPTION_RETRY_FOR,
                OPTION_HELP},
    .most_operands = 1,
    .main = run_show,
};
