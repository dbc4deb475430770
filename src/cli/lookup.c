#include "commands/mappings/lookup.h"
#include "cli/command.h"

static struct words after_first(struct words words) {
    return (struct words){words.items + 1, words.count - 1};
}

static bool run_lookup(struct run *run, const struct arguments *arguments, rekey_error *error) {
    struct words words = arguments->operands;
    struct lookup_request request = {.reverse = arguments->columns.reverse,
                                     .store = arguments->store};
    /* Neither a UUID nor "-" can be the name of a kind. */
    if (words.count && !(request.reverse && strchr(words.items[0], '-'))) {
        request.kind = words.items[0];
        words = after_first(words);
    }
    if (request.kind && uuid_from_text(slice_of(request.kind), &(struct uuid){0}))
        return FAIL_AS(error, REKEY_USAGE, "for the ID of a UUID, run: rekey lookup --reverse %s",
                       request.kind);
    if (!request.kind && !request.reverse)
        return FAIL_AS(error, REKEY_USAGE, "name a kind, as in: rekey lookup order 1001");
    if (words.count != 1 || strcmp(words.items[0], "-") != 0)
        request.questions = words;
    return look_up(run, &request, error);
}

/* A bar would mix with the answers, or with questions that are being typed. */
static void show_no_progress(struct arguments *arguments) {
    arguments->runtime.quiet = true;
}

const struct command LOOKUP_COMMAND = {
    .name = "lookup",
    .synopsis = "KIND [ID...] | --reverse [KIND] [UUID...]",
    .summary = "print the UUIDs of legacy IDs, or the reverse",
    .description = "Prints one line for each ID, which is empty if the store lacks it; the exit "
                   "code is then 3. Creates nothing. With no IDs, reads one from each line of "
                   "standard input. --reverse reads the whole store once; given no KIND, it prints "
                   "the kind and a tab before each ID.",
    .examples = "rekey lookup order 1001 1002\n"
                "rekey lookup customer < customer-ids.txt\n"
                "rekey lookup --reverse order 0b8e5a0c-6f0e-4a53-9d1c-2f6f4c1e7a90\n",
    .options = {OPTION_REVERSE, STORE_OPTIONS, OPTION_WORK_DIR, READ_PACING_OPTIONS, OPTION_HELP},
    .most_operands = SIZE_MAX,
    .needs_store = true,
    .run = run_lookup,
    .complete = show_no_progress,
};
