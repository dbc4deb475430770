#include "commands/orders/portion.h"

#include "base/text.h"

#include <stdlib.h>

enum {
    ACTIONS_MAX = 100
};

/* DynamoDB allows 4 MB, but the request takes many times its size in memory as it is built. */
#define TRANSACTION_BYTES MIB

static int by_order_id(const void *a, const void *b) {
    return slice_compare(((const struct placement *)a)->entry.order,
                         ((const struct placement *)b)->entry.order);
}

bool portion_index(struct portion *portion, struct loading *loading, rekey_error *error) {
    portion->loading = loading;
    size_t count = 0;
    for (struct slice rest = buffer_slice(&portion->records); rest.size; count++)
        portion->user = entry_take(&rest, BY_USER).user;
    if (!(portion->orders = calloc(size_max(count, 1), sizeof *portion->orders)))
        return FAIL_MEMORY(error);
    for (struct slice rest = buffer_slice(&portion->records); rest.size;)
        portion->orders[portion->count++] =
            (struct placement){.entry = entry_take(&rest, BY_USER), .fate = FATE_UNCHANGED};
    qsort(portion->orders, count, sizeof *portion->orders, by_order_id);
    return true;
}

static void forget_stored_order(struct placement *order) {
    json_decref(order->stored_key);
    order->stored_key = NULL;
    order->stored_size = 0;
    buffer_free(&order->difference);
}

void portion_forget(struct portion *portion) {
    for (struct placement *order = portion->orders; order < portion->orders + portion->count;
         order++) {
        forget_stored_order(order);
        if (order->state != ORDER_SETTLED)
            order->state = ORDER_ABSENT;
    }
    json_decref(portion->orders_count);
    portion->orders_count = NULL;
    portion->user_exists = false;
    portion->first = portion->end = 0;
}

void portion_free(struct portion *portion) {
    portion_forget(portion);
    free(portion->orders);
    buffer_free(&portion->records);
}

/* ---- Reading ---- */

static bool rows_match(const struct columns *columns, struct slice rows, const json_t *item,
                       struct buffer *difference) {
    const json_t *stored = json_object_get(json_object_get(item, "rows"), "L");
    size_t count = row_count(rows), stored_count = json_array_size(stored);
    if (count != stored_count) {
        buffer_printf(difference, "with %zu row%s, not %zu", stored_count, plural(stored_count),
                      count);
        return false;
    }
    struct row row;
    for (size_t i = 0; row_take(&rows, &row); i++)
        if (!columns_match(columns, row.text, json_object_get(json_array_get(stored, i), "M"), 0,
                           difference))
            return false;
    return true;
}

static bool compare_order(struct portion *portion, struct placement *order, const json_t *item,
                          rekey_error *error) {
    json_t *key = order_key(portion->user, order->entry.facts.time, order->entry.order);
    if (!key)
        return FAIL_MEMORY(error);
    struct slice stored_key = attribute_string(item, "sk");
    bool same_key = slice_equal(attribute_string(key, "sk"), stored_key);
    json_decref(key);
    /* Of an order that is stored twice, the copy under the right key is the one that counts. */
    if (order->state != ORDER_ABSENT && !same_key)
        return true;

    forget_stored_order(order);
    bool same_rows =
        rows_match(&portion->loading->columns, order->entry.rows, item, &order->difference);
    order->state = same_key && same_rows ? ORDER_SAME : ORDER_DIFFERENT;
    if (order->state == ORDER_SAME)
        return true;
    order->stored_size = item_size_bound(item);
    if (same_rows)
        buffer_printf(&order->difference, "as %s; was it loaded with another --timezone?",
                      quoted(stored_key).text);
    if (!same_key)
        order->stored_key = item_key(portion->user, stored_key);
    return same_key || order->stored_key || FAIL_MEMORY(error);
}

bool portion_see_item(void *context, const json_t *item, rekey_error *error) {
    struct portion *portion = context;
    if (item_is_user(item)) {
        portion->user_exists = true;
        portion->user_size = item_size_bound(item);
        json_decref(portion->orders_count);
        portion->orders_count = json_incref(json_object_get(item, ORDERS_COUNT));
        return true;
    }
    rekey_uuid room;
    struct placement wanted = {.entry.order = order_id_of(item, &room)};
    struct placement *order =
        bsearch(&wanted, portion->orders, portion->count, sizeof wanted, by_order_id);
    return !order || order->state == ORDER_SETTLED || compare_order(portion, order, item, error);
}

static bool reject_for_user(struct portion *portion, const struct placement *order,
                            rekey_error *error) {
    char reason[256];
    snprintf(reason, sizeof reason, "the user %s %s", quoted(portion->user).text,
             portion->user_exists ? "has an " ORDERS_COUNT
                                    " that is no count (rekey audit --repair)"
                                  : "is not in the table (run rekey load users first)");
    return loading_reject(portion->loading, &order->entry, reason, error);
}

bool portion_judge(struct portion *portion, rekey_error *error) {
    struct loading *loading = portion->loading;
    int64_t count;
    bool user_is_fit = portion->user_exists && count_from(portion->orders_count, &count);
    bool ok = true;
    for (size_t i = 0; ok && i < portion->count; i++) {
        struct placement *order = &portion->orders[i];
        if (order->state == ORDER_SETTLED)
            continue;
        if (!user_is_fit)
            ok = reject_for_user(portion, order, error);
        else if (order->state == ORDER_SAME)
            loading_accept(loading, &order->entry, order->fate);
        else if (order->state == ORDER_DIFFERENT && !loading->loader->request->overwrite)
            ok = loading_leave_alone(loading, &order->entry, &order->difference, error);
        else
            continue;
        order->state = ORDER_SETTLED;
    }
    return ok;
}

/* ---- Writing ---- */

bool portion_plan(struct portion *portion) {
    size_t actions = 1, bytes = 0;
    uint64_t units = write_units_for(portion->user_size);
    portion->new_orders = 0;
    for (portion->first = portion->end; portion->end < portion->count; portion->end++) {
        const struct placement *order = &portion->orders[portion->end];
        if (order->state == ORDER_SETTLED)
            continue;
        size_t size = order->entry.facts.size, more_actions = order->stored_key ? 2 : 1;
        bytes += size + order->stored_size;
        if (actions + more_actions > ACTIONS_MAX || bytes > TRANSACTION_BYTES)
            break;
        actions += more_actions;
        units +=
            write_units_for(size) + (order->stored_key ? write_units_for(order->stored_size) : 0);
        portion->new_orders += order->state == ORDER_ABSENT;
    }
    portion->write_units = 2 * units; /* the price of a transaction */
    return actions > 1;
}

static json_t *order_item(const struct portion *portion, const struct entry *order) {
    json_t *item = order_key(portion->user, order->facts.time, order->order), *list = json_array();
    struct slice rows = order->rows;
    bool ok = json_object_set_new(item, "rows", json_pack("{so}", "L", list)) == 0;
    for (struct row row; ok && row_take(&rows, &row);) {
        json_t *map = columns_fill(&portion->loading->columns, row.text, json_object());
        ok = json_array_append_new(list, json_pack("{so}", "M", map)) == 0;
    }
    if (ok)
        return item;
    json_decref(item);
    return NULL;
}

/* Consumes `subject`, the item or key. */
static bool add_action(json_t *actions, const struct portion *portion, const char *verb,
                       const char *noun, json_t *subject, bool must_exist) {
    const char *table = dynamodb_table(portion->loading->loader->client);
    json_t *action =
        json_pack("{s{ss so ss}}", verb, "TableName", table, noun, subject, "ConditionExpression",
                  must_exist ? "attribute_exists(pk)" : "attribute_not_exists(pk)");
    return json_array_append_new(actions, action) == 0;
}

static bool add_order(json_t *actions, const struct portion *portion,
                      const struct placement *order) {
    bool in_place = order->state == ORDER_DIFFERENT && !order->stored_key;
    return add_action(actions, portion, "Put", "Item", order_item(portion, &order->entry),
                      in_place) &&
           (!order->stored_key ||
            add_action(actions, portion, "Delete", "Key", json_incref(order->stored_key), true));
}

static int64_t count_afterwards(const struct portion *portion) {
    int64_t count;
    return count_from(portion->orders_count, &count) ? count + (int64_t)portion->new_orders : 0;
}

json_t *portion_actions(const struct portion *portion) {
    json_t *actions = json_array();
    bool ok = true;
    for (size_t i = portion->first; ok && i < portion->end; i++)
        ok = portion->orders[i].state == ORDER_SETTLED ||
             add_order(actions, portion, &portion->orders[i]);
    json_t *update = count_update(portion->loading->loader->client, portion->user,
                                  portion->orders_count, count_afterwards(portion));
    if (json_array_append_new(actions, json_pack("{so}", "Update", update)) == 0 && ok)
        return actions;
    json_decref(actions);
    return NULL;
}

static enum fate fate_if_written(const struct placement *order) {
    return order->state == ORDER_ABSENT ? FATE_CREATED : FATE_REPLACED;
}

bool portion_committed(struct portion *portion, rekey_error *error) {
    for (size_t i = portion->first; i < portion->end; i++) {
        struct placement *order = &portion->orders[i];
        if (order->state != ORDER_SETTLED)
            loading_accept(portion->loading, &order->entry, fate_if_written(order));
        order->state = ORDER_SETTLED;
    }
    json_t *count = number_attribute(count_afterwards(portion));
    json_decref(portion->orders_count);
    portion->orders_count = count;
    return count || FAIL_MEMORY(error);
}

void portion_may_have_committed(struct portion *portion) {
    for (size_t i = portion->first; i < portion->end; i++)
        portion->orders[i].fate = fate_if_written(&portion->orders[i]);
}
