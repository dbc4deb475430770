#include "rewrite/columns.h"

#include "csv/header.h"
#include "ids/scope.h"

/* An option that says more of the ID columns that its first part names. */
struct qualifier {
    const char *option, *form;
    struct words words;
    bool by_column; /* else by kind */
    bool (*apply)(struct id_column *column, const char *value, rekey_error *error);
};

/* Gives what follows the first "=", or NULL if either side is empty. */
static const char *split_pair(const char *pair, struct slice *first) {
    const char *equals = strchrnul(pair, '=');
    *first = slice_between(pair, equals);
    return first->size && *equals && equals[1] ? equals + 1 : NULL;
}

static bool check_unscoped(const struct id_column *column, rekey_error *error) {
    return (!column->scope_column && !column->fixed_scope.data) ||
           FAIL_AS(error, REKEY_USAGE, "the kind %.*s is given two scopes",
                   SLICE_ARGS(column->kind_name));
}

static bool apply_scope(struct id_column *column, const char *name, rekey_error *error) {
    bool ok = check_unscoped(column, error);
    column->scope_column = name;
    return ok;
}

static bool apply_fixed_scope(struct id_column *column, const char *value, rekey_error *error) {
    bool ok = check_unscoped(column, error);
    column->fixed_scope = slice_of(value);
    return ok;
}

static bool apply_match(struct id_column *column, const char *source, rekey_error *error) {
    return column->pattern
               ? FAIL_AS(error, REKEY_USAGE, "column '%s' is given two patterns; join them with |",
                         column->name)
               : pattern_compile(source, &column->pattern, error);
}

static bool apply_no_create(struct id_column *column, const char *value, rekey_error *error) {
    (void)value, (void)error;
    return column->no_create = true;
}

static bool qualify(struct id_columns *ids, const struct qualifier *qualifier, const char *word,
                    rekey_error *error) {
    struct slice name;
    const char *value = split_pair(word, &name);
    if (strchr(qualifier->form, '=') ? !value : word[name.size])
        return FAIL_AS(error, REKEY_USAGE, "%s takes %s, not '%s'", qualifier->option,
                       qualifier->form, word);
    bool used = false;
    for (struct id_column *column = ids->items; column < ids->items + ids->count; column++) {
        if (!(qualifier->by_column ? slice_equal(name, slice_of(column->name)) ||
                                         names_are_alike(name, slice_of(column->name))
                                   : slice_equal(name, column->kind_name)))
            continue;
        if (!qualifier->apply(column, value, error))
            return false;
        used = true;
    }
    return used || FAIL_AS(error, REKEY_USAGE, "%s %s: no --id has that %s", qualifier->option,
                           word, qualifier->by_column ? "column" : "kind");
}

bool id_columns_parse(struct id_columns *ids, const struct column_options *options,
                      rekey_error *error) {
    struct words pairs = options->ids;
    if (!pairs.count)
        return FAIL_AS(error, REKEY_USAGE, "name an ID column, as in --id order=order_id");
    if (pairs.count > ID_COLUMNS_MAX)
        return FAIL_AS(error, REKEY_USAGE, "--id may be given at most %d times", ID_COLUMNS_MAX);
    ids->options = options;
    ids->count = pairs.count;
    for (size_t i = 0; i < pairs.count; i++)
        if (!(ids->items[i].name = split_pair(pairs.items[i], &ids->items[i].kind_name)))
            return FAIL_AS(error, REKEY_USAGE,
                           "--id takes KIND=COLUMN, as in --id order=order_id, not '%s'",
                           pairs.items[i]);

    const struct qualifier qualifiers[] = {
        {"--scope", "KIND=COLUMN", options->scopes, false, apply_scope},
        {"--scope-is", "KIND=VALUE", options->fixed_scopes, false, apply_fixed_scope},
        {"--match", "COLUMN=REGEX", options->matches, true, apply_match},
        {"--no-create", "KIND", options->no_create, false, apply_no_create},
    };
    for (const struct qualifier *qualifier = qualifiers;
         qualifier < qualifiers + COUNT_OF(qualifiers); qualifier++)
        for (size_t i = 0; i < qualifier->words.count; i++)
            if (!qualify(ids, qualifier, qualifier->words.items[i], error))
                return false;
    return true;
}

static bool resolve_scope(struct id_column *column, rekey_error *error) {
    const char *kind = column->kind->name;
    struct slice given = column->fixed_scope;
    if (column->kind->scoped && !column->scope_column && !given.data)
        return FAIL(error,
                    "IDs of the kind %s are unique only within a scope; add --scope %s=COLUMN or "
                    "--scope-is %s=VALUE",
                    kind, kind, kind);
    if (!column->kind->scoped && (column->scope_column || given.data))
        return FAIL(error,
                    "the kind %s has no scopes, and cannot be given them now. For IDs that have no "
                    "UUIDs yet, declare another: rekey init --kind NAME:RULE --scoped NAME",
                    kind);
    enum id_verdict verdict =
        given.data ? scope_from_cell(column->kind, given, &column->fixed_scope) : ID_GOOD;
    return verdict == ID_GOOD || FAIL_AS(error, REKEY_USAGE, "--scope-is %s=%s is no scope: %s",
                                         kind, given.data, id_cause(verdict));
}

bool id_columns_resolve(struct id_columns *ids, struct rekey_store *store, rekey_error *error) {
    for (struct id_column *column = ids->items; column < ids->items + ids->count; column++)
        if (!store_kind(store, column->kind_name, &column->kind, error) ||
            !resolve_scope(column, error))
            return false;
    return true;
}

void id_columns_free(struct id_columns *ids) {
    for (size_t i = 0; i < ids->count; i++)
        pattern_free(ids->items[i].pattern);
}
