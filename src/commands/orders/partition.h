/* Reads what one user has, consistently: USERINFO first, and then the orders, newest first.
 *
 * A query is no snapshot, so that sequence matters. An order that arrives after the count was read
 * moves the count, which a conditional write will notice. */
#pragma once

#include "commands/orders/counters.h"

/* The attributes that are enough to count. */
#define KEYS_AND_COUNT "pk, sk, " ORDERS_COUNT ", " MOVES_COUNT

struct partition_query {
    struct slice user;
    const char *projection; /* NULL for whole items */
    size_t most_orders;     /* 0 for all */
};

/* Gets each user and order, and nothing else that shares the partition. */
struct item_visitor {
    bool (*item)(void *context, const json_t *item, rekey_error *error);
    void *context;
};

MUST_USE bool partition_read(struct dynamodb *client, struct partition_query query,
                             struct item_visitor visitor, rekey_error *error);

/* The two halves of that, for a task among many. `after` is NULL for the first page; it is then set
 * to a part of each reply, and is NULL again after the last. */
struct dynamodb_message partition_request(const struct dynamodb *client,
                                          struct partition_query query, json_t *after);
MUST_USE bool partition_take_page(const struct dynamodb_reply *reply, struct item_visitor visitor,
                                  json_t **after, rekey_error *error);
