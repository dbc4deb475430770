#include "commands/orders/layout.h"

#include "base/uuid.h"

#include <inttypes.h>
#include <time.h>

bool orders_table_check_named(const char *name, rekey_error *error) {
    return name || FAIL_AS(error, REKEY_USAGE, "name the orders table with --table NAME");
}

/* ---- Global tables ---- */

static bool needs_home_region(const struct table_facts *facts) {
    return facts->region_count > 1 && !facts->strongly_consistent;
}

static json_t *region_key(void) {
    return item_key(SLICE("rekey#settings"), SLICE("REGION"));
}

static bool claim_region(struct dynamodb *client, rekey_error *error) {
    json_t *item = json_with_member(region_key(), "region",
                                    string_attribute(slice_of(dynamodb_region(client))));
    struct dynamodb_message put = {"PutItem",
                                   json_pack("{ss so ss}", "TableName", dynamodb_table(client),
                                             "Item", item, "ConditionExpression",
                                             "attribute_not_exists(pk)"),
                                   .write_units = 1, .tolerated = {CONDITION_FAILED}};
    return dynamodb_call(client, put, NULL, error);
}

bool orders_table_check_region(struct dynamodb *client, const struct table_facts *facts,
                               rekey_error *error) {
    if (!needs_home_region(facts))
        return true;
    struct dynamodb_reply reply;
    if (!dynamodb_call(client, item_request(client, region_key()), &reply, error))
        return false;
    struct slice home = attribute_string(json_object_get(reply.json, "Item"), "region");
    const char *table = dynamodb_table(client), *here = dynamodb_region(client);
    bool ok = slice_equal(home, slice_of(here));
    if (!ok && home.size)
        error_set(error, REKEY_FAILED,
                  "%s is a global table that is written in %s; from %s an order could be stored "
                  "twice, since transactions hold in one region only (set AWS_REGION)",
                  table, shown(home).text, here);
    else if (!ok)
        error_set(error, REKEY_FAILED,
                  "%s is a global table, whose transactions hold in one region only; in the region "
                  "where its orders are written, run: rekey init --table %s",
                  table, table);
    json_decref(reply.json);
    return ok;
}

bool orders_table_open(const char *name, enum table_mode mode, const struct runtime *runtime,
                       struct dynamodb **client, struct table_facts *facts, rekey_error *error) {
    const struct table_shape shape = {"pk", "sk", "rekey init --table NAME"};
    return dynamodb_open(name, runtime, client, error) &&
           table_open(*client, &shape, mode, facts, error) &&
           (mode == TABLE_EXISTING || !needs_home_region(facts) ||
            (claim_region(*client, error) && orders_table_check_region(*client, facts, error)));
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

bool item_is_owner(const json_t *item) {
    return slice_equal(attribute_string(item, "sk"), SLICE(OWNER_KEY)) &&
           slice_starts_with(attribute_string(item, "pk"), SLICE(ORDER_PREFIX));
}

struct slice order_id_of(const json_t *item, rekey_uuid *room) {
    if (item_is_owner(item))
        return slice_from(attribute_string(item, "pk"), SLICE(ORDER_PREFIX).size);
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

json_t *owner_key(struct slice order) {
    return json_pack("{s{ss+%} s{ss}}", "pk", "S", ORDER_PREFIX, order.data, order.size, "sk", "S",
                     OWNER_KEY);
}

struct short_text order_key_start(int64_t time) {
    struct tm utc;
    struct short_text start;
    gmtime_r(&(time_t){time}, &utc);
    strftime(start.text, sizeof start.text, ORDER_PREFIX "%Y-%m-%d %H:%M:%S +0000 UTC", &utc);
    return start;
}

void order_key_append(struct buffer *key, int64_t time, struct slice order) {
    buffer_append_slice(key, slice_of(order_key_start(time).text));
    buffer_append_slice(key, SLICE("#"));
    buffer_append_slice(key, order);
}

struct dynamodb_message item_request(const struct dynamodb *client, json_t *key) {
    json_t *body = json_pack("{ss so sb}", "TableName", dynamodb_table(client), "Key", key,
                             "ConsistentRead", 1);
    return (struct dynamodb_message){"GetItem", body, .read_units = 1};
}

/* ---- Attributes ---- */

json_t *string_attribute(struct slice text) {
    return json_pack("{ss%}", "S", text.data, text.size);
}

json_t *number_attribute(int64_t number) {
    return json_pack("{so}", "N", json_sprintf("%" PRId64, number));
}

/* DynamoDB counts 3 bytes for a map or a list, and 1 for each member. */
static size_t size_bound(json_t *value) {
    size_t size = json_is_string(value) ? json_string_length(value) : 3;
    for (size_t i = 0; i < json_array_size(value); i++)
        size += 1 + size_bound(json_array_get(value, i));
    const char *name;
    json_t *member;
    json_object_foreach(value, name, member) {
        size += 1 + strlen(name) + size_bound(member);
    }
    return size;
}

size_t item_size_bound(const json_t *item) {
    return size_min(size_bound((json_t *)item),
                    ITEM_MAX_BYTES); /* jansson's iterators lack const */
}
