#include "commands/orders/show.h"

#include "base/json.h"
#include "base/text.h"
#include "commands/orders/partition.h"
#include "io/stream.h"

#include <errno.h>
#include <float.h>
#include <unistr.h>

/* ---- From DynamoDB's typed JSON to plain JSON. NULL is a lack of memory. ---- */

/* DynamoDB has 38 digits. A number that a double could not hold stays a string. */
static json_t *plain_number(json_t *text) {
    bool exact = json_is_string(text) && json_string_length(text) <= DBL_DIG;
    json_t *number = exact ? json_parse(slice_of(json_string_value(text)), JSON_DECODE_ANY) : NULL;
    return number || (exact && errno == ENOMEM) ? number : json_incref(text);
}

static json_t *plain_list(json_t *list, json_t *(*convert)(json_t *)) {
    json_t *plain = json_array();
    for (size_t i = 0; i < json_array_size(list); i++)
        plain = json_with_item(plain, convert(json_array_get(list, i)));
    return plain;
}

static json_t *plain_map(json_t *map);

static json_t *plain_value(json_t *attribute) {
    void *only_member = json_object_iter(attribute);
    const char *type = only_member ? json_object_iter_key(only_member) : "NULL";
    json_t *value = json_object_iter_value(only_member);
    if (strcmp(type, "NULL") == 0)
        return json_null();
    if (strcmp(type, "M") == 0)
        return plain_map(value);
    if (strcmp(type, "L") == 0)
        return plain_list(value, plain_value);
    if (strcmp(type, "NS") == 0)
        return plain_list(value, plain_number);
    return strcmp(type, "N") == 0 ? plain_number(value) : json_incref(value);
}

static json_t *plain_map(json_t *map) {
    json_t *plain = json_object(), *attribute;
    const char *name;
    json_object_foreach(map, name, attribute) {
        plain = json_with_member(plain, name, plain_value(attribute));
    }
    return plain;
}

/* ---- Printing ---- */

struct showing {
    struct stream *output;
    struct buffer json, text;
    bool started, found;
    size_t orders;
    struct slice only_order; /* empty for all */
};

/* JSON need only escape the first 32 characters, and a terminal obeys more than those. */
static void append_safely(struct buffer *text, struct slice json, const char *line_start) {
    while (json.size) {
        ucs4_t character;
        size_t size = (size_t)u8_mbtouc(&character, (const uint8_t *)json.data, json.size);
        if (character == '\n')
            buffer_append_slice(text, slice_of(line_start));
        else if (is_safe_to_show(character))
            buffer_append(text, json.data, size);
        else
            buffer_printf(text, "\\u%04x", character);
        json = slice_from(json, size);
    }
}

/* `item` may be NULL. */
static bool append_item(struct showing *showing, const json_t *item, const char *line_start,
                        rekey_error *error) {
    /* jansson's iterators want a pointer that is not const. DynamoDB keeps maps in no order. */
    json_t *plain = item ? plain_map((json_t *)item) : json_null();
    size_t flags = JSON_ENCODE_ANY | JSON_INDENT(2) | JSON_SORT_KEYS | JSON_REAL_PRECISION(DBL_DIG);
    buffer_clear(&showing->json);
    bool ok = json_append_text(&showing->json, plain, flags, error);
    json_decref(plain);
    append_safely(&showing->text, buffer_slice(&showing->json), line_start);
    return ok;
}

static bool start(struct showing *showing, const json_t *user, rekey_error *error) {
    if (showing->started)
        return true;
    showing->started = true;
    showing->found = user != NULL;
    buffer_printf(&showing->text, "{\n  \"user\": ");
    bool ok = append_item(showing, user, "\n  ", error);
    buffer_printf(&showing->text, ",\n  \"orders\": [");
    return ok;
}

static bool print_text(struct showing *showing, rekey_error *error) {
    bool ok = buffer_check(&showing->text, error) &&
              stream_write(showing->output, buffer_slice(&showing->text), error);
    buffer_clear(&showing->text);
    return ok;
}

static bool print_item(void *context, const json_t *item, rekey_error *error) {
    struct showing *showing = context;
    if (item_is_user(item))
        return start(showing, item, error);
    rekey_uuid room;
    if (showing->only_order.size && !slice_equal(order_id_of(item, &room), showing->only_order))
        return true;
    if (!start(showing, NULL, error))
        return false;
    buffer_printf(&showing->text, "%s\n    ", showing->orders++ ? "," : "");
    return append_item(showing, item, "\n    ", error) && print_text(showing, error);
}

static bool finish(struct showing *showing, rekey_error *error) {
    if (!start(showing, NULL, error))
        return false;
    buffer_printf(&showing->text, "%s]\n}\n", showing->orders ? "\n  " : "");
    return print_text(showing, error) && stream_flush(showing->output, error);
}

/* ---- Whose order it is ---- */

struct user_search {
    struct slice order;
    struct buffer *user;
};

static bool see_order(void *context, const json_t *item, rekey_error *error) {
    struct user_search *search = context;
    rekey_uuid room;
    if (!search->user->size && item_is_order(item) &&
        slice_equal(order_id_of(item, &room), search->order))
        buffer_append_slice(search->user, attribute_string(item, "pk"));
    return buffer_check(search->user, error);
}

/* Leaves `user` empty if there is none. */
static bool find_user(struct dynamodb *client, struct slice order, struct buffer *user,
                      rekey_error *error) {
    struct dynamodb_reply reply;
    if (!dynamodb_call(client, item_request(client, owner_key(order)), &reply, error))
        return false;
    buffer_append_slice(user, attribute_string(json_object_get(reply.json, "Item"), "user"));
    json_decref(reply.json);
    if (user->size || user->failed)
        return buffer_check(user, error);
    runtime_remark(dynamodb_runtime(client), "the order has no owner item, so the whole table is "
                                             "searched; to spare that, name the user too");
    struct table_scan scan = {see_order, &(struct user_search){order, user},
                              .projection = "pk, sk"};
    return table_scan(client, &scan, error);
}

/* ---- The command ---- */

static bool check_id(const char *id, const char *noun, rekey_error *error) {
    return !id || (*id && text_is_utf8(slice_of(id))) ||
           FAIL_AS(error, REKEY_USAGE, "%s is no %s ID", quoted(slice_of(id)).text, noun);
}

bool show(const struct show_request *request, const struct runtime *runtime, bool *found,
          rekey_error *error) {
    if (!request->user && !request->order)
        return FAIL_AS(error, REKEY_USAGE, "name a user, or an order with --order UUID");
    if (request->order && request->latest)
        return FAIL_AS(error, REKEY_USAGE, "give either --order or --latest");
    rekey_uuid user_room, order_room;
    struct showing showing = {
        .only_order = id_in_key(slice_of(request->order ? request->order : ""), &order_room)};
    struct buffer user = {0};
    if (request->user)
        buffer_append_slice(&user, id_in_key(slice_of(request->user), &user_room));
    struct dynamodb *client = NULL;
    struct table_facts facts;
    bool ok =
        buffer_check(&user, error) && check_id(request->user, "user", error) &&
        check_id(request->order, "order", error) &&
        orders_table_check_named(request->table, error) &&
        orders_table_open(request->table, TABLE_EXISTING, runtime, &client, &facts, error) &&
        (request->user || find_user(client, showing.only_order, &user, error)) &&
        stream_open(NULL, (struct barrier){0}, runtime->stop, &showing.output, error) &&
        (!user.size ||
         partition_read(
             client, (struct partition_query){buffer_slice(&user), .most_orders = request->latest},
             (struct item_visitor){print_item, &showing}, error)) &&
        finish(&showing, error);
    *found = request->order ? showing.orders > 0 : showing.found;
    stream_close(showing.output);
    dynamodb_close(client);
    buffer_free(&user);
    buffer_free(&showing.json);
    buffer_free(&showing.text);
    return ok;
}
