#include "commands/orders/partition.h"

struct dynamodb_message partition_request(const struct dynamodb *client,
                                          struct partition_query query, json_t *after) {
    json_t *body =
        json_pack("{ss ss s{so s{ss} s{ss}} sb sb ss sO*}", "TableName", dynamodb_table(client),
                  "KeyConditionExpression", "pk = :user AND sk BETWEEN :first AND :last",
                  "ExpressionAttributeValues", ":user", string_attribute(query.user), ":first", "S",
                  ORDER_PREFIX, ":last", "S", USER_KEY, "ConsistentRead", 1, "ScanIndexForward", 0,
                  "ReturnConsumedCapacity", "TOTAL", "ExclusiveStartKey", after);
    if (query.projection)
        body = json_with_member(body, "ProjectionExpression", json_string(query.projection));
    if (query.most_orders) /* and the user */
        body = json_with_member(body, "Limit", json_integer((json_int_t)query.most_orders + 1));
    return (struct dynamodb_message){"Query", body, .read_units = 1};
}

bool partition_take_page(const struct dynamodb_reply *reply, struct item_visitor visitor,
                         json_t **after, rekey_error *error) {
    struct table_page page;
    if (!table_page_of(reply, &page, error))
        return false;
    for (size_t i = 0; i < json_array_size(page.items); i++) {
        const json_t *item = json_array_get(page.items, i);
        if ((item_is_user(item) || item_is_order(item)) &&
            !visitor.item(visitor.context, item, error))
            return false;
    }
    *after = page.after;
    return true;
}

struct limited_visitor {
    struct item_visitor inner;
    size_t orders_left;
};

static bool visit_within_limit(void *context, const json_t *item, rekey_error *error) {
    struct limited_visitor *visitor = context;
    if (!visitor->orders_left)
        return true;
    visitor->orders_left -= item_is_order(item);
    return visitor->inner.item(visitor->inner.context, item, error);
}

bool partition_read(struct dynamodb *client, struct partition_query query,
                    struct item_visitor visitor, rekey_error *error) {
    struct limited_visitor limited = {visitor, query.most_orders ? query.most_orders : SIZE_MAX};
    struct dynamodb_reply reply = {0};
    json_t *after = NULL;
    bool ok;
    do {
        struct dynamodb_message request = partition_request(client, query, after);
        json_decref(reply.json);
        ok = dynamodb_call(client, request, &reply, error) &&
             partition_take_page(&reply, (struct item_visitor){visit_within_limit, &limited},
                                 &after, error);
    } while (ok && after && limited.orders_left);
    json_decref(reply.json);
    return ok;
}
