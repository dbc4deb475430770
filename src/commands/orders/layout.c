#include "commands/orders/layout.h"

#include "base/uuid.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

bool orders_table_check_named(const char *name, rekey_error *error) {
    return name || FAIL_AS(error, REKEY_USAGE, "name the orders table with --table NAME");
}

bool orders_table_open(const char *name, enum table_mode mode, const struct runtime *runtime,
                       struct dynamodb **client, struct table_facts *facts, rekey_error *error) {
    const struct table_shape shape = {"pk", "sk", "rekey init --table NAME"};
    return dynamodb_open(name, runtime, client, error) &&
           table_open(*client, &shape, mode, facts, error);
}

/* ---- Keys ---- */

struct slice id_in_key(struct slice id, rekey_uuid *room) {
    struct uuid uuid;
    if (!uuid_from_text(id, &uuid))
        return id;
    uuid_write_text(&uuid, room->text);
    return (struct slice){room->text, UUID_TEXT_SIZE};
}

bool item_is_user(const json_t *item) {
    return slice_equal(attribute_string(item, "sk"), SLICE(USER_KEY));
}

bool item_is_order(const json_t *item) {
    return slice_starts_with(attribute_string(item, "sk"), SLICE(ORDER_PREFIX));
}

struct slice order_id_of(const json_t *item, rekey_uuid *room) {
    struct slice rest = slice_from(attribute_string(item, "sk"), SLICE(ORDER_PREFIX).size);
    const char *mark = memchr(rest.data, '#', rest.size);
    return mark ? id_in_key(slice_between(mark + 1, rest.data + rest.size), room) : SLICE("");
}

json_t *item_key(struct slice user, struct slice sort_key) {
    return json_pack("{so so}", "pk", string_attribute(user), "sk", string_attribute(sort_key));
}

json_t *user_key(struct slice user) {
    return item_key(user, SLICE(USER_KEY));
}

json_t *order_key(struct slice user, int64_t time, struct slice order) {
    struct tm utc;
    char start[64];
    gmtime_r(&(time_t){time}, &utc);
    strftime(start, sizeof start, ORDER_PREFIX "%Y-%m-%d %H:%M:%S +0000 UTC#", &utc);
    return json_pack("{so s{ss+%}}", "pk", string_attribute(user), "sk", "S", start, order.data,
                     order.size);
}

struct dynamodb_message item_request(const struct dynamodb *client, json_t *key) {
    json_t *body = json_pack("{ss so sb}", "TableName", dynamodb_table(client), "Key", key,
                             "ConsistentRead", 1);
    return (struct dynamodb_message){"GetItem", body, .read_units = 1};
}

/* ---- Attributes ---- */

/* Every cell comes through here, so it does without json_pack() and its parsing. */
json_t *string_attribute(struct slice text) {
    json_t *attribute = json_object();
    if (json_object_set_new_nocheck(attribute, "S", json_stringn(text.data, text.size)) == 0)
        return attribute;
    json_decref(attribute);
    return NULL;
}

json_t *number_attribute(int64_t number) {
    return json_pack("{so}", "N", json_sprintf("%" PRId64, number));
}

size_t item_size_bound(const json_t *item) {
    size_t size = json_dumpb(item, NULL, 0, JSON_COMPACT);
    return size ? size_min(size, ITEM_MAX_BYTES) : ITEM_MAX_BYTES;
}

/* ---- The count ---- */

bool count_from(const json_t *attribute, int64_t *count) {
    const char *text = member_text(attribute, "N");
    char *end;
    errno = 0;
    *count = strtoll(text, &end, 10);
    return !attribute || (end > text && !*end && !errno && *count < INT64_MAX / 2);
}

json_t *if_count_is(json_t *seen, json_t *write) {
    json_t *condition =
        seen ? json_pack("{ss s{sO}}", "ConditionExpression", ORDERS_COUNT " = :seen",
                         "ExpressionAttributeValues", ":seen", seen)
             : json_pack("{ss}", "ConditionExpression",
                         "attribute_exists(pk) AND attribute_not_exists(" ORDERS_COUNT ")");
    bool ok = json_object_update_recursive(write, condition) == 0;
    json_decref(condition);
    if (ok)
        return write;
    json_decref(write);
    return NULL;
}

json_t *count_update(const struct dynamodb *client, struct slice user, json_t *seen,
                     int64_t count) {
    return if_count_is(seen, json_pack("{ss so ss s{so}}", "TableName", dynamodb_table(client),
                                       "Key", user_key(user), "UpdateExpression",
                                       "SET " ORDERS_COUNT " = :count", "ExpressionAttributeValues",
                                       ":count", number_attribute(count)));
}
