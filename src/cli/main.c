#include "aws/s3/client.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/process.h"

#include <stdio.h>

static bool is_word(const char *word, const char *one, const char *other) {
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

/* How many of the words spell the command's name; 0 if they do not. */
static int words_matched(const struct command *command, int count, char **words) {
    const char *space = strchr(command->name, ' ');
    if (!space)
        return strcmp(words[0], command->name) == 0;
    return count > 1 && slice_equal(slice_of(words[0]), slice_between(command->name, space)) &&
                   strcmp(words[1], space + 1) == 0
               ? 2
               : 0;
}

static bool check_arguments(const struct command *command, const struct arguments *arguments,
                            rekey_error *error) {
    struct words operands = arguments->operands;
    if (operands.count < command->least_operands)
        return FAIL_AS(error, REKEY_USAGE, "usage: rekey %s %s", command->name, command->synopsis);
    if (operands.count > command->most_operands)
        return FAIL_AS(error, REKEY_USAGE, "'%s' is one argument too many",
                       operands.items[command->most_operands]);
    return !command->needs_store || command_check_store_named(arguments, error);
}

static void say_line(void *listener, const char *line) {
    (void)listener;
    say("%s", line);
}

static enum exit_code flushed(void) {
    rekey_error error;
    return command_flush(&error) ? EXIT_DONE : command_failed(&error);
}

static enum exit_code run_command(const struct command *command, int count, char **words,
                                  const struct stop *stop) {
    struct arguments arguments;
    rekey_error error;
    enum exit_code code;
    if (!arguments_parse(&arguments, count, words, command->options, &error) ||
        (!arguments.help && !check_arguments(command, &arguments, &error))) {
        code = command_failed(&error);
    } else if (arguments.help) {
        help_print_command(command);
        code = flushed();
    } else {
        arguments.runtime.stop = stop;
        arguments.runtime.say = say_line;
        arguments.runtime.s3 = &(struct s3_client){.mutex = PTHREAD_MUTEX_INITIALIZER};
        code = command_execute(command, &arguments);
        s3_client_close(arguments.runtime.s3);
    }
    if (code == EXIT_USAGE)
        say("for the options, see: rekey %s --help", command->name);
    arguments_free(&arguments);
    return code;
}

static enum exit_code dispatch(int count, char **words, const struct stop *stop) {
    if (count < 1) {
        say("name a command; for the list, see: rekey --help");
        return EXIT_USAGE;
    }
    bool wants_help = strcmp(words[0], "help") == 0;
    for (const struct command *const *command = COMMANDS; *command; command++) {
        int matched = words_matched(*command, count, words);
        if (matched)
            return run_command(*command, count - matched + 1, words + matched - 1, stop);
        if (wants_help && count > 1 && words_matched(*command, count - 1, words + 1)) {
            help_print_command(*command);
            return flushed();
        }
    }
    if (is_word(words[0], "--version", "-V")) {
        puts("rekey " REKEY_VERSION);
    } else if (wants_help || is_word(words[count - 1], "--help", "-h")) {
        help_print_program();
    } else {
        say("there is no command '%s'; for the list, see: rekey --help", words[0]);
        return EXIT_USAGE;
    }
    return flushed();
}

int main(int argc, char **argv) {
    enum exit_code code = dispatch(argc - 1, argv + 1, process_prepare());
    process_die_if_stopped();
    return (int)code;
}
