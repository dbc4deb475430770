/* The orders table and its keys.
 *
 *     pk              sk                                        attributes
 *     USER            USERINFO                                  orders_count, the user's columns
 *     USER            ORDER#2017-03-04 00:00:00 +0000 UTC#ID    rows
 *     ORDER#ID        OWNER                                     user
 *     rekey#settings  REGION                                    region; only in a global table
 *
 * Functions that build JSON give NULL without memory. */
#pragma once

#include "aws/dynamodb/attributes.h"
#include "aws/dynamodb/table.h"
#include "base/buffer.h"
#include "base/text.h"

#define USER_KEY "USERINFO"
#define ORDER_PREFIX "ORDER#"
#define OWNER_KEY "OWNER"
#define ORDERS_COUNT "orders_count"

/* Just under DynamoDB's 400 KiB, since its way of counting is published only roughly. */
#define ITEM_MAX_BYTES 400000

/* A `name` of NULL is wrong usage. */
MUST_USE bool orders_table_check_named(const char *name, rekey_error *error);

/* Close the client even after a failure. */
MUST_USE bool orders_table_open(const char *name, enum table_mode mode,
                                const struct runtime *runtime, struct dynamodb **client,
                                struct table_facts *facts, rekey_error *error);

/* Fails unless conditions that are checked here hold against all other writers. */
MUST_USE bool orders_table_check_region(struct dynamodb *client, const struct table_facts *facts,
                                        rekey_error *error);

/* An ID as keys hold it: a UUID in lower case, in `room`, and any other as it is. */
struct slice id_in_key(struct slice id, rekey_uuid *room);

bool item_is_user(const json_t *item);
bool item_is_order(const json_t *item);
bool item_is_owner(const json_t *item);

/* Of an order or its owner, as id_in_key(). Empty if the order's writer put no ID in its key. */
struct slice order_id_of(const json_t *item, rekey_uuid *room);

json_t *item_key(struct slice user, struct slice sort_key);
json_t *user_key(struct slice user);
json_t *owner_key(struct slice order);

/* An order's sort key without its ID. These sort as their times do. */
struct short_text order_key_start(int64_t time);
void order_key_append(struct buffer *key, int64_t time, struct slice order);

/* A consistent read of one item. Consumes `key`. */
struct dynamodb_message item_request(const struct dynamodb *client, json_t *key);

json_t *string_attribute(struct slice text);
json_t *number_attribute(int64_t number);

/* No less than the bytes that DynamoDB counts for the item. */
size_t item_size_bound(const json_t *item);

static inline uint64_t write_units_for(size_t item_bytes) {
    return (item_bytes + KIB - 1) / KIB;
}
