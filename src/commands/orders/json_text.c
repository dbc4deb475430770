#include "commands/orders/json_text.h"

#include "base/json.h"

void write_escaped(struct buffer *body, struct slice text) {
    const char *done = text.data, *end = text.data + text.size;
    for (const char *at = done; at < end; at++) {
        unsigned char byte = (unsigned char)*at;
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        const char *digits = "0123456789abcdef";
        const char escape[] = {'\\', 'u', '0', '0', digits[byte >> 4], digits[byte & 15]};
        buffer_append_slice(body, slice_between(done, at));
        buffer_append(body, escape, sizeof escape);
        done = at + 1;
    }
    buffer_append_slice(body, slice_between(done, end));
}

static void start_up_to_key(struct buffer *body, const struct dynamodb *client,
                            const char *member) {
    buffer_append_slice(body, SLICE("{\"TableName\":\""));
    write_escaped(body, slice_of(dynamodb_table(client)));
    buffer_append_slice(body, SLICE("\",\""));
    buffer_append_slice(body, slice_of(member));
    buffer_append_slice(body, SLICE("\":{\"pk\":{\"S\":\""));
}

void write_start(struct buffer *body, const struct dynamodb *client, const char *member,
                 struct slice user, struct slice sort_key) {
    start_up_to_key(body, client, member);
    write_escaped(body, user);
    buffer_append_slice(body, SLICE("\"},\"sk\":{\"S\":\""));
    write_escaped(body, sort_key);
    buffer_append_slice(body, SLICE("\"}"));
}

void write_end(struct buffer *body, bool exists) {
    buffer_append_slice(body,
                        exists ? SLICE("},\"ConditionExpression\":\"attribute_exists(pk)\"}")
                               : SLICE("},\"ConditionExpression\":\"attribute_not_exists(pk)\"}"));
}

void write_owner(struct buffer *body, const struct dynamodb *client, struct slice order,
                 struct slice user, struct slice former) {
    start_up_to_key(body, client, "Item");
    buffer_append_slice(body, SLICE(ORDER_PREFIX));
    write_escaped(body, order);
    buffer_append_slice(body, SLICE("\"},\"sk\":{\"S\":\"" OWNER_KEY "\"},\"user\":{\"S\":\""));
    write_escaped(body, user);
    if (!former.size) {
        buffer_append_slice(body, SLICE("\"}},\"ConditionExpression\":\"attribute_not_exists(pk)\","
                                        "\"ReturnValuesOnConditionCheckFailure\":\"ALL_OLD\"}"));
        return;
    }
    buffer_append_slice(body, SLICE("\"}},\"ConditionExpression\":\"#user = :former\","
                                    "\"ExpressionAttributeNames\":{\"#user\":\"user\"},"
                                    "\"ExpressionAttributeValues\":{\":former\":{\"S\":\""));
    write_escaped(body, former);
    buffer_append_slice(body, SLICE("\"}}}"));
}

void write_tree(struct buffer *body, json_t *tree) {
    body->failed |= !json_append_text(body, tree, JSON_COMPACT, &(rekey_error){0});
    json_decref(tree);
}

struct dynamodb_message write_message(struct dynamodb_message message, const struct buffer *body) {
    message.text = body->failed ? SLICE("") : buffer_slice(body);
    return message;
}

struct dynamodb_message write_claim(struct buffer *body, const struct dynamodb *client,
                                    struct slice order, struct slice user) {
    buffer_clear(body);
    write_owner(body, client, order, user, SLICE(""));
    return write_message(
        (struct dynamodb_message){"PutItem", .write_units = 1, .tolerated = {CONDITION_FAILED}},
        body);
}
