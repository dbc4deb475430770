#include "cli/command.h"
#include "cli/console.h"

static enum exit_code run_freeze(const struct arguments *arguments) {
    struct settings_change change = {.freezing = arguments->undo ? FREEZING_OFF : FREEZING_ON};
    struct rekey_store *store;
    rekey_error error;
    if (!command_open_store(arguments, STORE_EXISTING, &change, &store, &error))
        return command_failed(&error);
    store_close(store);
    if (!arguments->runtime.quiet)
        say("store %s %s", arguments->store.location,
            arguments->undo ? "may create IDs again"
                            : "is frozen: known IDs still translate, and new ones are refused");
    return EXIT_DONE;
}

const struct command FREEZE_COMMAND = {
    .name = "freeze",
    .synopsis = "[--undo]",
    .summary = "make a store refuse to create IDs",
    .description = "For a store whose mappings are moving elsewhere, so that no ID gets one UUID "
                   "here and another there. A file that needs a new ID then fails, and known IDs "
                   "still translate. Safe to repeat.",
    .examples = "rekey freeze --store ./ids\n"
                "rekey freeze --store ./ids --undo\n",
    .options = {OPTION_UNDO, STORE_OPTIONS, OPTION_QUIET, OPTION_RETRY_FOR, OPTION_HELP},
    .needs_store = true,
    .main = run_freeze,
};
