/* The orders table: its keys, and the count that every writer keeps.
 *
 *     pk      sk                                          attributes
 *     USER    USERINFO                                    orders_count, and the user's columns
 *     USER    ORDER#2017-03-04 00:00:00 +0000 UTC#ID      rows
 *
 * Functions that build JSON give NULL without memory. */
#pragma once

#include "aws/dynamodb/attributes.h"
#include "aws/dynamodb/table.h"
#include "base/buffer.h"

#define USER_KEY "USERINFO"
#define ORDER_PREFIX "ORDER#"
#define ORDERS_COUNT "orders_count"

/* Just under DynamoDB's 400 KiB, since its way of counting is published only roughly. */
#define ITEM_MAX_BYTES 400000

/* A `name` of NULL is wrong usage. */
MUST_USE bool orders_table_check_named(const char *name, rekey_error *error);

/* Close the client even after a failure. */
MUST_USE bool orders_table_open(const char *name, enum table_mode mode,
                                const struct runtime *runtime, struct dynamodb **client,
                                struct table_facts *facts, rekey_error *error);

/* An ID as keys hold it: a UUID in lower case, in `room`, and any other as it is. */
struct slice id_in_key(struct slice id, rekey_uuid *room);

bool item_is_user(const json_t *item);
bool item_is_order(const json_t *item);

/* As id_in_key(). Empty if the order's writer put no ID in its key. */
struct slice order_id_of(const json_t *item, rekey_uuid *room);

json_t *item_key(struct slice user, struct slice sort_key);
json_t *user_key(struct slice user);
json_t *order_key(struct slice user, int64_t time, struct slice order);

/* A consistent read of one item. Consumes `key`. */
struct dynamodb_message item_request(const struct dynamodb *client, json_t *key);

json_t *string_attribute(struct slice text);
json_t *number_attribute(int64_t number);

/* No less than the bytes that DynamoDB counts for the item. */
size_t item_size_bound(const json_t *item);

static inline uint64_t write_units_for(size_t item_bytes) {
    return (item_bytes + KIB - 1) / KIB;
}

/* Reads an orders_count attribute. NULL counts as 0. False if it is no whole number. */
MUST_USE bool count_from(const json_t *attribute, int64_t *count);

/* Makes a write depend on the user being there with the orders_count that was `seen`, or with none
 * if that is NULL. Consumes `write` and gives it back. */
json_t *if_count_is(json_t *seen, json_t *write);

/* The update that sets a user's count, unless it has moved since it was `seen`. */
json_t *count_update(const struct dynamodb *client, struct slice user, json_t *seen, int64_t count);
