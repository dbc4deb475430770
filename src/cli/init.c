#include "cli/command.h"
#include "cli/console.h"
#include "commands/orders/layout.h"

#include <stdio.h>
#include <stdlib.h>

/* Kinds and tokens, with the names that were cut out of their options. */
struct declarations {
    rekey_kind *kinds;
    struct null_token *nulls;
    char (*names)[KIND_NAME_MAX + 2];
    size_t name_count;
};

/* Returns what follows `separator`, or NULL. A name that is too long stays so, and is refused
 * later. */
static const char *take_name(struct declarations *declarations, const char *text, char separator,
                             const char **name) {
    const char *rest = strchr(text, separator);
    if (!rest)
        return NULL;
    char *room = declarations->names[declarations->name_count++];
    snprintf(room, sizeof *declarations->names, "%.*s", (int)(rest - text), text);
    *name = room;
    return rest + 1;
}

static bool read_declarations(struct declarations *declarations, struct words kinds,
                              struct words nulls, rekey_error *error) {
    declarations->kinds = calloc(kinds.count + 1, sizeof *declarations->kinds);
    declarations->nulls = calloc(nulls.count + 1, sizeof *declarations->nulls);
    declarations->names = calloc(kinds.count + nulls.count + 1, sizeof *declarations->names);
    if (!declarations->kinds || !declarations->nulls || !declarations->names)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < kinds.count; i++) {
        rekey_kind *kind = &declarations->kinds[i];
        const char *rule = take_name(declarations, kinds.items[i], ':', &kind->name);
        if (!rule || !rule_from_name(rule, &kind->rule))
            return FAIL_AS(error, REKEY_USAGE,
                           "--kind takes NAME:integer, NAME:mixed or NAME:text, not '%s'",
                           kinds.items[i]);
    }
    for (size_t i = 0; i < nulls.count; i++) {
        struct null_token *null = &declarations->nulls[i];
        if (!(null->token = take_name(declarations, nulls.items[i], '=', &null->kind)))
            return FAIL_AS(error, REKEY_USAGE,
                           "--null takes KIND=TOKEN, as in customer=GUEST, not '%s'",
                           nulls.items[i]);
    }
    return true;
}

static void describe(const char *location, const struct settings *settings) {
    struct buffer kinds = {0};
    for (const struct kind *kind = settings->kinds; kind < settings->kinds + settings->kind_count;
         kind++) {
        buffer_printf(&kinds, "%s%s:%s", kind->number ? ", " : "", kind->name,
                      rule_name(kind->rule));
        buffer_printf(&kinds, "%s", kind->scoped ? " (scoped)" : "");
        for (size_t i = 0; i < kind->null_count; i++)
            buffer_printf(&kinds, "%s%.*s%s", i ? ", " : " (missing: ", SLICE_ARGS(kind->nulls[i]),
                          i + 1 == kind->null_count ? ")" : "");
    }
    say("store %s is %s, with the kinds %s", location, settings->frozen ? "frozen" : "ready",
        buffer_string(&kinds));
    buffer_free(&kinds);
}

static bool init_store(const struct arguments *arguments, rekey_error *error) {
    struct declarations declarations = {0};
    struct rekey_store *store = NULL;
    bool ok = command_check_store_named(arguments, error) &&
              read_declarations(&declarations, arguments->kinds, arguments->nulls, error);
    struct settings_change change = {.kinds = declarations.kinds,
                                     .kind_count = arguments->kinds.count,
                                     .nulls = declarations.nulls,
                                     .null_count = arguments->nulls.count,
                                     .scoped = arguments->scoped.items,
                                     .scoped_count = arguments->scoped.count,
                                     .finishes_copy = true};
    ok = ok && command_open_store(arguments, STORE_CREATE_IF_ABSENT, &change, &store, error);
    if (ok && !arguments->runtime.quiet)
        describe(arguments->store.location, store_settings(store));
    if (ok)
        puts(store_settings(store)->identity);
    store_close(store);
    free(declarations.kinds);
    free(declarations.nulls);
    free(declarations.names);
    return ok && command_flush(error);
}

static bool init_table(const struct arguments *arguments, rekey_error *error) {
    if (arguments->kinds.count || arguments->nulls.count || arguments->scoped.count ||
        arguments->store.expect_identity)
        return FAIL_AS(error, REKEY_USAGE,
                       "--table touches no store; give the store an init of its own");
    const char *table = arguments->table;
    struct dynamodb *client = NULL;
    struct table_facts facts;
    bool ok = orders_table_open(table, TABLE_CREATE_IF_ABSENT, &arguments->runtime, &client, &facts,
                                error);
    if (ok && !arguments->runtime.quiet)
        say("table %s is ready in %s; no store was touched", table, dynamodb_region(client));
    dynamodb_close(client);
    return ok;
}

static enum exit_code run_init_command(const struct arguments *arguments) {
    rekey_error error;
    bool ok = arguments->table ? init_table(arguments, &error) : init_store(arguments, &error);
    return ok ? EXIT_DONE : command_failed(&error);
}

const struct command INIT_COMMAND = {
    .name = "init",
    .synopsis = "[--kind NAME:RULE]... [--null KIND=TOKEN]... | --table NAME",
    .summary = "create a store or the orders table, or add kinds of ID to a store",
    .description =
        "Creates the store if it is not there, and prints its identity. A new store given "
        "no kinds gets order:integer and customer:integer. Later calls may add kinds and "
        "tokens, and widen integer to mixed. With --table, creates the orders table instead. Safe "
        "to repeat, and to run concurrently. A table that DynamoDB has imported from an export is "
        "read whole, checked and protected.",
    .examples = "rekey init --store ./ids\n"
                "rekey init --store ./ids --kind invoice:mixed --null customer=GUEST\n"
                "rekey init --store dynamodb://LegacyIDsTable --kind order:integer\n"
                "rekey init --table Orders\n",
    .options = {STORE_OPTIONS, OPTION_KIND, OPTION_NULL, OPTION_SCOPED, OPTION_TABLE, OPTION_QUIET,
                OPTION_READ_RATE, OPTION_RETRY_FOR, OPTION_HELP},
    .main = run_init_command,
};
