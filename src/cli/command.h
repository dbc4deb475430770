/* A command of the program. Each has a file of its own, and a line in commands.c. */
#pragma once

#include "cli/arguments.h"
#include "report/exit_code.h"

struct command {
    const char *name;     /* one word or two */
    const char *synopsis; /* what follows the name */
    const char *summary;
    const char *description;
    const char *examples; /* lines */
    enum option_id options[OPTION_COUNT];
    size_t least_operands, most_operands;
    bool needs_store;
    bool draws_uuids; /* so it must refuse a store that has gone back, which the others may mend */
    /* One of these. The first gets a progress display, and if it gets as far as run_begin(), a
     * report, metrics and a summary. */
    bool (*run)(struct run *run, const struct arguments *arguments, rekey_error *error);
    enum exit_code (*main)(const struct arguments *arguments);
    void (*complete)(struct arguments *arguments); /* optional: defaults of its own */
};

/* Ends in NULL. */
extern const struct command *const COMMANDS[];

/* Says what went wrong, and gives the exit code for it. */
enum exit_code command_failed(const rekey_error *error);

MUST_USE bool command_check_store_named(const struct arguments *arguments, rekey_error *error);

/* Opens the store that the arguments name; the rest is as in store_open(). */
MUST_USE bool command_open_store(const struct arguments *arguments, enum store_mode mode,
                                 const struct settings_change *change, struct rekey_store **store,
                                 rekey_error *error);

/* Makes sure that what was printed with stdio has been written. */
MUST_USE bool command_flush(rekey_error *error);

enum exit_code command_execute(const struct command *command, struct arguments *arguments);
