#include "cli/arguments.h"

#include "base/threads.h"
#include "rewrite/doubts.h"

#include <getopt.h>
#include <stdlib.h>

/* getopt_long() returns a letter, or this plus the option's ID. */
enum {
    OPERAND = 1,
    FIRST_LONG_OPTION = 256
};

static void *field_of(struct arguments *arguments, const struct option_spec *spec) {
    return (char *)arguments + spec->offset;
}

static bool add_word(struct words *list, const char *word, rekey_error *error) {
    bool is_full = !(list->count & (list->count - 1)); /* the room doubles */
    const char **items =
        is_full ? reallocarray(list->items, 2 * list->count + 1, sizeof *items) : list->items;
    if (!items)
        return FAIL_MEMORY(error);
    list->items = items;
    list->items[list->count++] = word;
    return true;
}

bool arguments_set(struct arguments *arguments, enum option_id id, const char *value,
                   rekey_error *error) {
    const struct option_spec *spec = &OPTIONS[id];
    void *field = field_of(arguments, spec);
    bool repeated = arguments->given[id];
    arguments->given[id] = true;
    if (!spec->type->parse && !repeated)
        *(struct words *)field = (struct words){0};
    if (!spec->type->parse)
        return add_word(field, value, error);
    if (repeated && value)
        return FAIL_AS(error, REKEY_USAGE, "--%s is given twice", spec->name);
    return spec->type->parse(value, field) || FAIL_AS(error, REKEY_USAGE, "--%s takes %s, not '%s'",
                                                      spec->name, spec->type->expected, value);
}

struct grammar {
    struct option names[OPTION_COUNT];
    char letters[2 * OPTION_COUNT];
};

static void describe_options(struct grammar *grammar, const enum option_id *allowed) {
    /* Operands come back in place, whatever POSIXLY_CORRECT says, and the messages are ours. */
    char *letters = stpcpy(grammar->letters, "-:");
    for (size_t i = 0; allowed[i]; i++) {
        const struct option_spec *spec = &OPTIONS[allowed[i]];
        grammar->names[i] =
            (struct option){spec->name, spec->value ? required_argument : no_argument, NULL,
                            FIRST_LONG_OPTION + (int)allowed[i]};
        if (spec->letter)
            *letters++ = spec->letter;
        if (spec->letter && spec->value)
            *letters++ = ':';
    }
}

static enum option_id option_for(int code) {
    enum option_id id = OPTIONS_END + 1;
    while (code != FIRST_LONG_OPTION + (int)id && code != OPTIONS[id].letter)
        id++;
    return id;
}

static bool take_words(struct arguments *arguments, int count, char **words,
                       const struct grammar *grammar, rekey_error *error) {
    for (int at = optind, code;
         (code = getopt_long(count, words, grammar->letters, grammar->names, NULL)) != -1;
         at = optind) {
        if (code == '?' || code == ':')
            return FAIL_AS(error, REKEY_USAGE,
                           code == '?' ? "there is no option %s here" : "%s needs a value",
                           words[at]);
        enum option_id id = code == OPERAND ? OPTIONS_END : option_for(code);
        if (!(id ? arguments_set(arguments, id, OPTIONS[id].value ? optarg : NULL, error)
                 : add_word(&arguments->operands, optarg, error)))
            return false;
    }
    while (optind < count)
        if (!add_word(&arguments->operands, words[optind++], error))
            return false;
    return true;
}

bool arguments_parse(struct arguments *arguments, int count, char **words,
                     const enum option_id *allowed, rekey_error *error) {
    *arguments = (struct arguments){
        .store.location = getenv("REKEY_STORE"),
        .runtime.work_dir = "rekey-work",
        .run.threads = threads_available(),
    };
    struct grammar grammar = {0};
    describe_options(&grammar, allowed);
    if (!take_words(arguments, count, words, &grammar, error))
        return false;
    arguments->runtime.limits = limits_with_defaults(arguments->runtime.limits);
    if (arguments->columns.reverse && arguments->run.reading.encoding)
        return FAIL_AS(error, REKEY_USAGE,
                       "--reverse takes no --encoding: a translation is converted already, and its "
                       "other cells would be garbled");
    memcpy(arguments->fixed, arguments->given, sizeof arguments->fixed);
    return arguments->help || arguments_check(arguments, error);
}

struct arguments arguments_inherit(const struct arguments *arguments) {
    struct arguments heir = *arguments;
    heir.operands = (struct words){0};
    memset(heir.given, 0, sizeof heir.given);
    return heir;
}

bool arguments_check(const struct arguments *arguments, rekey_error *error) {
    struct reader_options reading = arguments->run.reading;
    if (reading.no_header && !reading.delimiter)
        return FAIL_AS(error, REKEY_USAGE, "--no-header needs --delimiter, as in --delimiter ,");
    return doubts_check_names(arguments->run.allowed, error);
}

void arguments_free(struct arguments *arguments) {
    free(arguments->operands.items);
    for (enum option_id id = OPTIONS_END + 1; id < OPTION_COUNT; id++)
        if (arguments->given[id] && !OPTIONS[id].type->parse)
            free(((struct words *)field_of(arguments, &OPTIONS[id]))->items);
}
