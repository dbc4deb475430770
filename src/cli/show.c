#include "commands/orders/show.h"
#include "cli/command.h"
#include "cli/console.h"

static enum exit_code run_show(const struct arguments *arguments) {
    struct show_request request = {arguments->table, arguments->operands.items[0],
                                   arguments->latest};
    rekey_error error;
    bool found;
    if (!show(&request, &arguments->runtime, &found, &error))
        return command_failed(&error);
    if (!found)
        say("there is no user '%s' in table %s (for a legacy ID, rekey lookup gives the UUID)",
            request.user, request.table);
    return found ? EXIT_DONE : EXIT_FINDINGS;
}

const struct command SHOW_COMMAND = {
    .name = "show",
    .synopsis = "USER --table NAME [--latest N]",
    .summary = "print a user and their orders as JSON",
    .description = "Prints the user and their orders, newest first, from one query. If there is no "
                   "such user, null stands in their place and the exit code is 3.",
    .examples = "rekey show \"$(rekey lookup customer 17850)\" --table Orders --latest 5\n",
    .options = {OPTION_TABLE, OPTION_LATEST, OPTION_READ_RATE, OPTION_RETRY_FOR, OPTION_HELP},
    .least_operands = 1,
    .most_operands = 1,
    .main = run_show,
};
