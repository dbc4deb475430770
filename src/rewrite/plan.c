#include "rewrite/plan.h"

#include <stdlib.h>

bool id_columns_parse(struct id_columns *ids, struct words pairs, rekey_error *error) {
    if (!pairs.count)
        return FAIL_AS(error, REKEY_USAGE, "name an ID column, as in --id order=order_id");
    if (pairs.count > ID_COLUMNS_MAX)
        return FAIL_AS(error, REKEY_USAGE, "--id may be given at most %d times", ID_COLUMNS_MAX);
    ids->count = pairs.count;
    for (size_t i = 0; i < pairs.count; i++) {
        const char *equals = strchr(pairs.items[i], '=');
        if (!equals || equals == pairs.items[i] || !equals[1])
            return FAIL_AS(error, REKEY_USAGE,
                           "--id takes KIND=COLUMN, as in --id order=order_id, not '%s'",
                           pairs.items[i]);
        ids->names[i] = equals + 1;
    }
    return true;
}

bool id_columns_resolve(struct id_columns *ids, struct words pairs, struct rekey_store *store,
                        rekey_error *error) {
    for (size_t i = 0; i < ids->count; i++)
        if (!store_kind(store, slice_between(pairs.items[i], ids->names[i] - 1), &ids->kinds[i],
                        error))
            return false;
    return true;
}

static bool assign(struct plan *plan, const struct reader *reader, const char *name,
                   enum column_role role, rekey_error *error) {
    size_t column;
    if (!reader_column(reader, name, &column, error))
        return false;
    if (plan->roles[column] && (plan->roles[column] != role || role == COLUMN_ID))
        return FAIL_AS(error, REKEY_USAGE,
                       "%s: column '%s' is named twice among --id, --drop and --keep",
                       reader_name(reader), name);
    plan->roles[column] = (uint8_t)role;
    return true;
}

static bool assign_all(struct plan *plan, const struct reader *reader, struct column_names names,
                       enum column_role role, rekey_error *error) {
    for (size_t i = 0; i < names.count; i++)
        if (!assign(plan, reader, names.names[i], role, error))
            return false;
    return true;
}

static void list_changed(struct plan *plan, const struct reader *reader) {
    for (size_t number = 0; number < reader->header.column_count; number++) {
        if (plan->roles[number] < COLUMN_DROPPED)
            continue;
        struct planned_column column = {.number = number};
        for (size_t i = 0; i < plan->ids->count; i++)
            if (reader_wanted_column(reader, i) == number)
                column = (struct planned_column){number, plan->ids->kinds[i], i};
        plan->changed[plan->changed_count++] = column;
    }
}

bool plan_make(struct plan *plan, struct reader *reader, const struct reader_options *reading,
               const struct id_columns *ids, const struct column_options *columns,
               rekey_error *error) {
    struct column_names id_names = {ids->names, ids->count};
    struct column_names dropped = {columns->drop.items, columns->drop.count};
    struct column_names kept = {columns->keep.items, columns->keep.count};
    if (!reader_survey(reader, reading, id_names, error))
        return false;
    plan->ids = ids;
    plan->roles = calloc(reader->header.column_count, sizeof *plan->roles);
    plan->changed = calloc(ids->count + dropped.count, sizeof *plan->changed);
    if (!plan->roles || !plan->changed)
        return FAIL_MEMORY(error);
    if (!assign_all(plan, reader, id_names, COLUMN_ID, error) ||
        !assign_all(plan, reader, dropped, COLUMN_DROPPED, error) ||
        !assign_all(plan, reader, kept, COLUMN_KEPT, error))
        return false;
    list_changed(plan, reader);
    return true;
}

void plan_free(struct plan *plan) {
    free(plan->roles);
    free(plan->changed);
}
