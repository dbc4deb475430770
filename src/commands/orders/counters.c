#include "commands/orders/counters.h"

#include <errno.h>
#include <stdlib.h>

void counters_read(struct counters *counters, const json_t *item) {
    counters_clear(counters);
    *counters = (struct counters){true, json_incref(json_object_get(item, ORDERS_COUNT)),
                                  .size = item_size_bound(item)};
    if (!count_from(json_object_get(item, MOVES_COUNT), &counters->moves))
        counters->moves = 0;
}

void counters_clear(struct counters *counters) {
    json_decref(counters->count);
    *counters = (struct counters){0};
}

bool count_from(const json_t *attribute, int64_t *count) {
    const char *text = text_in(attribute, "N");
    char *end;
    errno = 0;
    *count = strtoll(text, &end, 10);
    return !attribute ||
           (end > text && !*end && !errno && *count < INT64_MAX / 2 && *count > INT64_MIN / 2);
}

/* Consumes both. */
static json_t *with_value(json_t *write, const char *name, json_t *value) {
    json_t *more = json_pack("{s{so}}", "ExpressionAttributeValues", name, value);
    bool ok = json_object_update_recursive(write, more) == 0;
    json_decref(more);
    if (ok)
        return write;
    json_decref(write);
    return NULL;
}

json_t *counters_require(const struct counters *counters, json_t *write) {
    json_t *condition = json_sprintf(
        "%s AND %s",
        counters->count ? ORDERS_COUNT " = :seen"
                        : "attribute_exists(pk) AND attribute_not_exists(" ORDERS_COUNT ")",
        counters->moves ? MOVES_COUNT " = :moves" : "attribute_not_exists(" MOVES_COUNT ")");
    write = json_with_member(write, "ConditionExpression", condition);
    if (counters->count)
        write = with_value(write, ":seen", json_incref(counters->count));
    return counters->moves ? with_value(write, ":moves", number_attribute(counters->moves)) : write;
}

static json_t *update(const struct dynamodb *client, struct slice user,
                      const struct counters *counters, int64_t count, const char *expression) {
    json_t *write = json_pack("{ss so ss}", "TableName", dynamodb_table(client), "Key",
                              user_key(user), "UpdateExpression", expression);
    return counters_require(counters, with_value(write, ":count", number_attribute(count)));
}

json_t *counters_set_count(const struct dynamodb *client, struct slice user,
                           const struct counters *counters, int64_t count) {
    return update(client, user, counters, count, "SET " ORDERS_COUNT " = :count");
}

static int64_t count_after(const struct counters *counters, struct counters_change change) {
    int64_t count;
    return count_from(counters->count, &count) && count + change.orders > 0 ? count + change.orders
                                                                            : 0;
}

json_t *counters_action(const struct dynamodb *client, struct slice user,
                        const struct counters *counters, struct counters_change change) {
    /* As a ConditionCheck, which would need a permission of its own. */
    if (!counters->exists)
        return json_pack("{s{ss so ss}}", "Delete", "TableName", dynamodb_table(client), "Key",
                         user_key(user), "ConditionExpression", "attribute_not_exists(pk)");
    int64_t count = count_after(counters, change);
    if (!change.is_move)
        return json_pack("{so}", "Update", counters_set_count(client, user, counters, count));
    json_t *move = update(client, user, counters, count,
                          "SET " ORDERS_COUNT " = :count, " MOVES_COUNT " = :next");
    return json_pack("{so}", "Update",
                     with_value(move, ":next", number_attribute(counters->moves + 1)));
}

bool counters_apply(struct counters *counters, struct counters_change change, rekey_error *error) {
    json_t *count = number_attribute(count_after(counters, change));
    json_decref(counters->count);
    counters->count = count;
    counters->moves += change.is_move;
    return count || FAIL_MEMORY(error);
}
