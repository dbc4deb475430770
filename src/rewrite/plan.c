#include "rewrite/plan.h"

#include "base/json.h"
#include "base/text.h"

#include <stdlib.h>

static bool assign(struct plan *plan, const struct reader *reader, struct words names,
                   enum column_role role, rekey_error *error) {
    for (size_t i = 0, column; i < names.count; i++) {
        if (!reader_column(reader, names.items[i], &column, error))
            return false;
        if (plan->roles[column] && (plan->roles[column] != role || role == COLUMN_ID))
            return FAIL_AS(error, REKEY_USAGE,
                           "%s: column '%s' is named twice among --id, --drop and --keep",
                           reader_name(reader), names.items[i]);
        plan->roles[column] = (uint8_t)role;
    }
    return true;
}

static struct planned_column plan_column(const struct plan *plan, size_t number) {
    const size_t *wanted = plan->layout->wanted.items, *scope = wanted + plan->ids->count;
    for (size_t i = 0; i < plan->ids->count; i++) {
        const struct id_column *id = &plan->ids->items[i];
        size_t scope_number = id->scope_column ? *scope++ : NO_COLUMN;
        if (wanted[i] == number)
            return (struct planned_column){number, id, i, scope_number,
                                           !id->pattern && !id->no_create &&
                                               !plan->ids->options->reverse && !id->kind->scoped &&
                                               kind_takes_all_numbers(id->kind)};
    }
    return (struct planned_column){.number = number};
}

bool plan_make(struct plan *plan, struct reader *reader, const struct id_columns *ids,
               rekey_error *error) {
    const char *names[2 * ID_COLUMNS_MAX];
    struct words wanted = {names, ids->count};
    for (size_t i = 0; i < ids->count; i++) {
        names[i] = ids->items[i].name;
        if (ids->items[i].scope_column)
            names[wanted.count++] = ids->items[i].scope_column;
    }
    if (!reader_survey(reader, wanted, error))
        return false;
    plan->ids = ids;
    plan->layout = reader_layout(reader);
    plan->roles = calloc(plan->layout->header.column_count, sizeof *plan->roles);
    plan->changed = calloc(ids->count + ids->options->drop.count, sizeof *plan->changed);
    if (!plan->roles || !plan->changed)
        return FAIL_MEMORY(error);
    if (!assign(plan, reader, (struct words){names, ids->count}, COLUMN_ID, error) ||
        !assign(plan, reader, ids->options->drop, COLUMN_DROPPED, error) ||
        !assign(plan, reader, ids->options->keep, COLUMN_KEPT, error))
        return false;
    for (size_t number = 0; number < plan->layout->header.column_count; number++) {
        if (plan->roles[number] < COLUMN_DROPPED)
            continue;
        struct planned_column column = plan->changed[plan->changed_count++] =
            plan_column(plan, number);
        if (column.id && column.scope_number == number)
            return FAIL_AS(error, REKEY_USAGE, "%s: column '%s' cannot be its own scope",
                           reader_name(reader), column.id->name);
    }
    return true;
}

json_t *plan_json(const struct plan *plan) {
    json_t *ids = json_object(), *kept = json_array(), *dropped = json_array();
    for (size_t number = 0; number < plan->layout->header.column_count; number++) {
        enum column_role role = plan->roles[number];
        if (role == COLUMN_COPIED)
            continue;
        struct short_text name = shown(header_name(&plan->layout->header, number));
        const struct id_column *id = plan_column(plan, number).id;
        if (id)
            ids = json_with_member(ids, name.text, json_string(id->kind->name));
        else if (role == COLUMN_KEPT)
            kept = json_with_item(kept, json_string(name.text));
        else
            dropped = json_with_item(dropped, json_string(name.text));
    }
    return json_pack("{so so so}", "ids", ids, "dropped", dropped, "kept", kept);
}

void plan_free(struct plan *plan) {
    free(plan->roles);
    free(plan->changed);
}
