#include "commands/orders/account.h"

#include <errno.h>
#include <stdlib.h>

void account_read(struct account *account, const json_t *item) {
    account_clear(account);
    *account = (struct account){true, json_incref(json_object_get(item, ORDERS_COUNT)),
                                .size = item_size_bound(item)};
    if (!count_from(json_object_get(item, MOVES_COUNT), &account->moves))
        account->moves = 0;
}

void account_clear(struct account *account) {
    json_decref(account->count);
    *account = (struct account){0};
}

bool count_from(const json_t *attribute, int64_t *count) {
    const char *text = member_text(attribute, "N");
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

json_t *account_demand(const struct account *account, json_t *write) {
    json_t *condition = json_sprintf(
        "%s AND %s",
        account->count ? ORDERS_COUNT " = :seen"
                       : "attribute_exists(pk) AND attribute_not_exists(" ORDERS_COUNT ")",
        account->moves ? MOVES_COUNT " = :moves" : "attribute_not_exists(" MOVES_COUNT ")");
    if (json_object_set_new(write, "ConditionExpression", condition) != 0) {
        json_decref(write);
        return NULL;
    }
    if (account->count)
        write = with_value(write, ":seen", json_incref(account->count));
    return account->moves ? with_value(write, ":moves", number_attribute(account->moves)) : write;
}

static json_t *update(const struct dynamodb *client, struct slice user,
                      const struct account *account, int64_t count, const char *expression) {
    json_t *write = json_pack("{ss so ss}", "TableName", dynamodb_table(client), "Key",
                              user_key(user), "UpdateExpression", expression);
    return account_demand(account, with_value(write, ":count", number_attribute(count)));
}

json_t *account_set_count(const struct dynamodb *client, struct slice user,
                          const struct account *account, int64_t count) {
    return update(client, user, account, count, "SET " ORDERS_COUNT " = :count");
}

static int64_t count_after(const struct account *account, struct account_change change) {
    int64_t count;
    return count_from(account->count, &count) && count + change.orders > 0 ? count + change.orders
                                                                           : 0;
}

json_t *account_action(const struct dynamodb *client, struct slice user,
                       const struct account *account, struct account_change change) {
    /* As a ConditionCheck, which would need a permission of its own. */
    if (!account->exists)
        return json_pack("{s{ss so ss}}", "Delete", "TableName", dynamodb_table(client), "Key",
                         user_key(user), "ConditionExpression", "attribute_not_exists(pk)");
    int64_t count = count_after(account, change);
    if (!change.is_move)
        return json_pack("{so}", "Update", account_set_count(client, user, account, count));
    json_t *move = update(client, user, account, count,
                          "SET " ORDERS_COUNT " = :count, " MOVES_COUNT " = :next");
    return json_pack("{so}", "Update",
                     with_value(move, ":next", number_attribute(account->moves + 1)));
}

bool account_apply(struct account *account, struct account_change change, rekey_error *error) {
    json_t *count = number_attribute(count_after(account, change));
    json_decref(account->count);
    account->count = count;
    account->moves += change.is_move;
    return count || FAIL_MEMORY(error);
}
