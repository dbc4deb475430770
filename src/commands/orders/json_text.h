/* Writes as JSON text, since a tree for every cell would take most of a load's time. All text must
 * be UTF-8. A lack of memory shows in the buffer. */
#pragma once

#include "commands/orders/layout.h"

#define TRANSACTION_CANCELLED "TransactionCanceledException"

/* What stands between the quotes of a JSON string. */
void write_escaped(struct buffer *body, struct slice text);

/* Opens a write and its item or key, in the `member` of that name. More attributes may follow, each
 * after a comma. */
void write_start(struct buffer *body, const struct dynamodb *client, const char *member,
                 struct slice user, struct slice sort_key);

/* Closes both, with the condition that the item exists, or that it does not. */
void write_end(struct buffer *body, bool exists);

/* The put of an order's owner: in place of the `former` user, or if that is empty, of none. */
void write_owner(struct buffer *body, const struct dynamodb *client, struct slice order,
                 struct slice user, struct slice former);

/* Appends a write that was built as a tree, and consumes it. */
void write_tree(struct buffer *body, json_t *tree);

/* Makes `body` the message's. It must last until the message is sent. */
struct dynamodb_message write_message(struct dynamodb_message message, const struct buffer *body);

/* The first claim to an order. If it is refused, the reply may hold the owner's item. */
struct dynamodb_message write_claim(struct buffer *body, const struct dynamodb *client,
                                    struct slice order, struct slice user);
