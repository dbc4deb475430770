#include "cli/help.h"

#include "rewrite/doubts.h"

#include <stdio.h>

enum {
    PAGE_WIDTH = 80,
    HELP_COLUMN = 28
};

const struct exit_code_meaning EXIT_CODE_MEANINGS[] = {
    {EXIT_DONE, "done, with nothing to look at"},
    {EXIT_FAILED, "failed"},
    {EXIT_USAGE, "wrong usage"},
    {EXIT_FINDINGS, "done, but rows were rejected, differences found or IDs not found"},
    {EXIT_TRY_LATER, "try again later: an output or the store is busy, or out of reach"},
    {EXIT_DONE, NULL},
};

/* Goes on from `column`, and indents further lines by `indent`. */
static void print_wrapped(const char *text, int column, int indent) {
    for (bool first = true; *text; first = false) {
        int length = (int)strcspn(text, " ");
        if (first ? column > indent : column + 1 + length > PAGE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", column <= indent ? indent - column : 1, "", length, text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

static void print_examples(const char *lines) {
    puts("\nExamples:");
    for (int length; *lines; lines += length + 1) {
        length = (int)strcspn(lines, "\n");
        printf("  %.*s\n", length, lines);
    }
}

void help_print_program(void) {
    puts("rekey: " PROGRAM_SUMMARY "\n\nUsage: rekey COMMAND [OPTION]...\n\nCommands:");
    for (const struct command *const *command = COMMANDS; *command; command++)
        printf("  %-13s%s\n", (*command)->name, (*command)->summary);
    print_examples(PROGRAM_EXAMPLES);
    puts("\nExit codes:");
    for (const struct exit_code_meaning *entry = EXIT_CODE_MEANINGS; entry->meaning; entry++)
        printf("  %-4d%s\n", entry->code, entry->meaning);
    puts("\n'rekey COMMAND --help' lists a command's options; 'rekey --version' the version.");
}

static void print_option(const struct option_spec *spec) {
    int column = printf("  ");
    if (spec->letter)
        column += printf("-%c, ", spec->letter);
    column +=
        printf("--%s%s%s ", spec->name, spec->value ? " " : "", spec->value ? spec->value : "");
    print_wrapped(spec->help, column, HELP_COLUMN);
}

static bool command_has_doubt(const struct command *command, const struct check *check) {
    bool allows = false, translates = false;
    for (const enum option_id *id = command->options; *id; id++) {
        allows |= *id == OPTION_ALLOW;
        translates |= *id == OPTION_STORE;
    }
    return allows && (translates || !check->needs_plan);
}

static void print_doubts(const struct command *command) {
    const char *heading = "\nDoubts, which stop a file unless --allow names them:\n";
    for (size_t i = 0; i < DOUBT_COUNT; i++) {
        if (!command_has_doubt(command, CHECKS[i]))
            continue;
        fputs(heading, stdout);
        heading = "";
        print_wrapped(CHECKS[i]->help, printf("  %s ", CHECKS[i]->name), HELP_COLUMN);
    }
}

void help_print_command(const struct command *command) {
    printf("Usage: rekey %s %s\n\n", command->name, command->synopsis);
    print_wrapped(command->description, 0, 0);
    puts("\nOptions:");
    for (const enum option_id *id = command->options; *id; id++)
        print_option(&OPTIONS[*id]);
    print_doubts(command);
    print_examples(command->examples);
}
