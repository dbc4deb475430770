/* A build tool: prints the manual page, docs/options.md or the bash completion, from the tables
 * that --help uses. */
#include "cli/help.h"
#include "rewrite/doubts.h"

#include <stdio.h>

static void print_roff(const char *text) {
    for (bool line_start = true; *text; line_start = *text++ == '\n') {
        if (line_start && (*text == '.' || *text == '\''))
            fputs("\\&", stdout);
        if (*text == '-' || *text == '\\' || *text == '\'')
            fputs(*text == '-' ? "\\-" : *text == '\\' ? "\\e" : "\\(aq", stdout);
        else
            putchar(*text);
    }
}

static void print_roff_line(const char *before, const char *text, const char *after) {
    fputs(before, stdout);
    print_roff(text);
    puts(after);
}

static void print_roff_option(const struct option_spec *spec) {
    fputs(".TP\n", stdout);
    if (spec->letter)
        printf("\\fB\\-%c\\fR, ", spec->letter);
    fputs("\\fB\\-\\-", stdout);
    print_roff(spec->name);
    print_roff_line(spec->value ? "\\fR \\fI" : "", spec->value ? spec->value : "", "\\fR");
    print_roff_line("", spec->help, "");
}

static void print_roff_command(const struct command *command) {
    printf(".SS rekey %s\n\\fBrekey %s\\fR ", command->name, command->name);
    print_roff_line("", command->synopsis, "");
    print_roff_line(".PP\n", command->description, "");
    for (const enum option_id *id = command->options; *id; id++)
        print_roff_option(&OPTIONS[*id]);
    print_roff_line(".PP\n.EX\n", command->examples, ".EE");
}

static void print_manual(void) {
    puts(".TH REKEY 1 \"\" \"rekey " REKEY_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
         ".SH NAME\nrekey \\- " PROGRAM_SUMMARY "\n"
         ".SH SYNOPSIS\n\\fBrekey\\fR \\fICOMMAND\\fR [\\fIOPTION\\fR]...\n"
         ".SH DESCRIPTION\n"
         "rekey gives each legacy ID one random UUID for ever, and keeps the mapping in a store: a "
         "folder, or a DynamoDB table. Data goes to standard output, and all else to standard "
         "error.");
    print_roff_line(".PP\n.EX\n", PROGRAM_EXAMPLES, ".EE\n.SH COMMANDS");
    for (const struct command *const *command = COMMANDS; *command; command++)
        print_roff_command(*command);
    puts(".SH DOUBTS\nEach stops a file, unless \\fB\\-\\-allow\\fR names it.");
    for (size_t i = 0; i < DOUBT_COUNT; i++) {
        print_roff_line(".TP\n.B ", CHECKS[i]->name, "");
        print_roff_line("", CHECKS[i]->help, "");
    }
    puts(".SH EXIT STATUS");
    for (const struct exit_code_meaning *entry = EXIT_CODE_MEANINGS; entry->meaning; entry++)
        printf(".TP\n.B %d\n%s\n", entry->code, entry->meaning);
    puts(".SH ENVIRONMENT\n"
         ".TP\n.B REKEY_STORE\nthe store, unless \\fB\\-\\-store\\fR names one\n"
         ".TP\n.B AWS_*\ncredentials, region and endpoint, as for the AWS tools\n"
         ".TP\n.B NO_COLOR\na progress bar without colour\n"
         ".SH SEE ALSO\nThe pages installed in \\fIshare/doc/rekey\\fR.");
}

static void print_option_names(const struct command *command) {
    for (const enum option_id *id = command->options; *id; id++)
        printf(" --%s", OPTIONS[*id].name);
}

/* Where no word is offered, bash falls back on file names. */
static void print_completion(void) {
    puts("_rekey() {\n"
         "    local word=${COMP_WORDS[COMP_CWORD]} before=\"${COMP_WORDS[*]:1:COMP_CWORD-1} \"\n"
         "    local offers= options=");
    puts("    case $before in");
    for (const struct command *const *command = COMMANDS; *command; command++) {
        printf("    '%s '*) options='", (*command)->name);
        print_option_names(*command);
        puts("' ;;");
    }
    fputs("    esac\n    [[ $before == *' --allow ' ]] && offers='", stdout);
    for (size_t i = 0; i < DOUBT_COUNT; i++)
        printf(" %s", CHECKS[i]->name);
    fputs("'\n    local name\n    for name in --help --version", stdout);
    for (const struct command *const *command = COMMANDS; *command; command++)
        printf(" '%s'", (*command)->name);
    puts("; do\n"
         "        [[ $before == ' ' ]] && offers+=\" ${name%% *}\"\n"
         "        [[ $name == \"$before\"* ]] && offers+=\" ${name#* }\"\n"
         "    done\n"
         "    [[ $word == -* ]] && offers+=$options\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$offers\" -- \"$word\" | sort -u)\n"
         "}\n"
         "complete -o default -F _rekey rekey");
}

/* In a table, a bar would end the cell. */
static void print_markdown(const char *text) {
    for (; *text; text++)
        printf(strchr("|*_<\\", *text) ? "\\%c" : "%c", *text);
}

static void print_commands_with(enum option_id option) {
    const char *separator = "";
    for (const struct command *const *command = COMMANDS; *command; command++) {
        for (const enum option_id *id = (*command)->options; *id; id++) {
            if (*id == option) {
                printf("%s%s", separator, (*command)->name);
                separator = ", ";
            }
        }
    }
    fputs(*separator ? "" : "a job file only", stdout);
}

static void print_reference(void) {
    puts("# Options\n\nThis page is made from the table that `--help` uses: "
         "`build/release/describe markdown`.\n\n```");
    for (const struct command *const *command = COMMANDS; *command; command++)
        printf("rekey %s %s\n", (*command)->name, (*command)->synopsis);
    puts("```\n\n| Option | Meaning | Commands |\n|---|---|---|");
    for (enum option_id id = OPTIONS_END + 1; id < OPTION_HELP; id++) {
        const struct option_spec *spec = &OPTIONS[id];
        if (spec->letter)
            printf("| `-%c`, `--%s`", spec->letter, spec->name);
        else
            printf("| `--%s`", spec->name);
        fputs(spec->value ? " " : "", stdout);
        print_markdown(spec->value ? spec->value : "");
        fputs(" | ", stdout);
        print_markdown(spec->help);
        fputs(" | ", stdout);
        print_commands_with(id);
        puts(" |");
    }
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "man") == 0)
        print_manual();
    else if (argc == 2 && strcmp(argv[1], "bash") == 0)
        print_completion();
    else if (argc == 2 && strcmp(argv[1], "markdown") == 0)
        print_reference();
    else
        return EXIT_USAGE;
    rekey_error error;
    return (int)(command_flush(&error) ? EXIT_DONE : command_failed(&error));
}
