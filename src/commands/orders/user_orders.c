#include "commands/orders/user_orders.h"

#include "commands/orders/json_text.h"

#include <stdlib.h>

enum {
    ACTIONS_MAX = 100,
    TRANSACTION_PRICE = 2 /* times that of plain writes */
};

static int by_order_id(const void *a, const void *b) {
    return slice_compare(((const struct order *)a)->entry.order,
                         ((const struct order *)b)->entry.order);
}

bool user_orders_index(struct user_orders *self, struct loading *loading, rekey_error *error) {
    self->loading = loading;
    size_t count = 0;
    for (struct slice rest = buffer_slice(&self->records); rest.size; count++)
        self->user = entry_take(&rest, BY_USER).user;
    if (!(self->orders = calloc(size_max(count, 1), sizeof *self->orders)))
        return FAIL_MEMORY(error);
    for (struct slice rest = buffer_slice(&self->records); rest.size;)
        self->orders[self->count++] =
            (struct order){.entry = entry_take(&rest, BY_USER), .result = RESULT_UNCHANGED};
    qsort(self->orders, count, sizeof *self->orders, by_order_id);
    return true;
}

static void forget_stored_order(struct order *order) {
    order->stored_size = 0;
    buffer_free(&order->stored_key);
    buffer_free(&order->difference);
}

static void forget_former(struct user_orders *self) {
    counters_clear(&self->former_counters);
    self->former = SLICE("");
    self->transaction = (struct transaction){0};
}

void user_orders_forget(struct user_orders *self) {
    for (struct order *order = self->orders; order < self->orders + self->count; order++) {
        forget_stored_order(order);
        buffer_free(&order->owner);
        order->was_claimed = order->state == ORDER_CLAIMED;
        if (order->state != ORDER_SETTLED)
            order->state = ORDER_ABSENT;
    }
    vector_free(&self->times_without_id);
    self->moves_at_claims = self->counters.moves;
    counters_clear(&self->counters);
    forget_former(self);
}

bool user_orders_choose_former(struct user_orders *self) {
    forget_former(self);
    for (struct order *order = self->orders; order < self->orders + self->count; order++) {
        if (order->state != ORDER_FOREIGN)
            continue;
        if (!self->former.size)
            self->former = buffer_slice(&order->owner);
        if (slice_equal(self->former, buffer_slice(&order->owner)))
            order->state = ORDER_MOVING;
    }
    return self->former.size;
}

void user_orders_free(struct user_orders *self) {
    user_orders_forget(self);
    free(self->orders);
    buffer_free(&self->records);
}

/* ---- Reading ---- */

static bool rows_match(const struct loading *loading, struct slice rows, const json_t *item,
                       struct buffer *difference) {
    const json_t *stored = json_object_get(json_object_get(item, "rows"), "L");
    size_t count = packed_row_count(rows), stored_count = json_array_size(stored);
    if (count != stored_count) {
        buffer_printf(difference, "with %zu row%s, not %zu", stored_count, plural(stored_count),
                      count);
        return false;
    }
    struct packed_row row;
    for (size_t i = 0; packed_row_take(&rows, &row); i++)
        if (!columns_match(loading_columns(loading, row), row.cells,
                           json_object_get(json_array_get(stored, i), "M"), 0, difference))
            return false;
    return true;
}

/* Valid until the loading's record is next used. */
static struct slice sort_key_of(const struct user_orders *self, const struct order *order) {
    struct buffer *key = &self->loading->record;
    buffer_clear(key);
    order_key_append(key, order->entry.facts.time, order->entry.order);
    return buffer_slice(key);
}

static bool compare_order(struct user_orders *self, struct order *order, const json_t *item,
                          rekey_error *error) {
    struct slice stored_key = attribute_string(item, "sk");
    bool same_key = slice_equal(sort_key_of(self, order), stored_key);
    if (!buffer_check(&self->loading->record, error))
        return false;
    /* Of an order that is stored twice, the copy under the right key is the one that counts. */
    if (order->state != ORDER_ABSENT && !same_key)
        return true;

    forget_stored_order(order);
    bool same_rows = rows_match(self->loading, order->entry.rows, item, &order->difference);
    order->state = same_key && same_rows ? ORDER_SAME : ORDER_DIFFERENT;
    if (order->state == ORDER_SAME)
        return true;
    order->stored_size = item_size_bound(item);
    if (same_rows)
        buffer_printf(&order->difference, "as %s; was it loaded with another --timezone?",
                      quoted(stored_key).text);
    if (!same_key)
        buffer_append_slice(&order->stored_key, stored_key);
    return buffer_check(&order->stored_key, error);
}

/* Only its key is read, so its size is a guess. */
static bool note_former_copy(struct user_orders *self, struct order *order, const json_t *item,
                             rekey_error *error) {
    forget_stored_order(order);
    order->stored_size = order->entry.facts.size;
    buffer_append_slice(&order->stored_key, attribute_string(item, "sk"));
    buffer_printf(&order->difference, "for the user %s", quoted(self->former).text);
    return buffer_check(&order->stored_key, error);
}

static bool note_order_without_id(struct user_orders *self, const json_t *item,
                                  rekey_error *error) {
    struct slice text = slice_from(attribute_string(item, "sk"), SLICE(ORDER_PREFIX).size);
    text.size -= slice_ends_with(text, SLICE("#"));
    int64_t time;
    if (time_from_text(&(struct time_rules){0}, text, &time) == TIME_GOOD)
        vector_push(&self->times_without_id, time);
    return vector_check(&self->times_without_id, error);
}

bool user_orders_see_item(void *context, const json_t *item, rekey_error *error) {
    struct user_orders *self = context;
    if (item_is_user(item)) {
        counters_read(self->former.size ? &self->former_counters : &self->counters, item);
        return true;
    }
    rekey_uuid room;
    struct order wanted = {.entry.order = order_id_of(item, &room)};
    if (!wanted.entry.order.size)
        return self->former.size || note_order_without_id(self, item, error);
    struct order *order = bsearch(&wanted, self->orders, self->count, sizeof wanted, by_order_id);
    if (!order || order->state == ORDER_SETTLED)
        return true;
    if (!self->former.size)
        return compare_order(self, order, item, error);
    return order->state != ORDER_MOVING || note_former_copy(self, order, item, error);
}

static bool reject_for_user(struct user_orders *self, const struct order *order, struct slice user,
                            bool exists, rekey_error *error) {
    char reason[256];
    snprintf(reason, sizeof reason, "the user %s %s", quoted(user).text,
             exists ? "has an " ORDERS_COUNT " that is no count (rekey audit --repair)"
                    : "is not in the table (run rekey load users first)");
    struct refusal refusal = {exists ? "user has no count" : "unknown user", slice_of(reason)};
    return loading_reject(self->loading, &order->entry, refusal, error);
}

static int by_time(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static bool may_be_stored_without_id(const struct user_orders *self, const struct order *order) {
    size_t count = vector_count(&self->times_without_id);
    return count && (order->state == ORDER_ABSENT || order->state == ORDER_CLAIMED) &&
           bsearch(&order->entry.facts.time, self->times_without_id.items, count, sizeof(int64_t),
                   by_time);
}

static bool judge_order(struct user_orders *self, struct order *order, rekey_error *error) {
    struct loading *loading = self->loading;
    bool only_comparing = loading->observer.result, ok;
    bool differs = order->state == ORDER_DIFFERENT || order->stored_key.size;
    int64_t count;
    if (!only_comparing && !(self->counters.exists && count_from(self->counters.count, &count)))
        ok = reject_for_user(self, order, self->user, self->counters.exists, error);
    else if (order->state == ORDER_SAME)
        ok = loading_accept(loading, &order->entry, order->result, error);
    else if (differs && !loading->request->overwrite)
        ok = loading_leave_alone(loading, &order->entry, &order->difference, error);
    else if (only_comparing)
        ok = loading_accept(loading, &order->entry, RESULT_CREATED, error);
    else if (may_be_stored_without_id(self, order))
        ok = loading_reject(
            loading, &order->entry,
            (struct refusal){
                "stored without an ID",
                SLICE("the user has an order of the same second with no ID in its key, which may "
                      "be this one (add its ID to that key, or leave this order out)")},
            error);
    else if (order->state == ORDER_MOVING && !count_from(self->former_counters.count, &count))
        ok = reject_for_user(self, order, self->former, true, error);
    else
        return true;
    order->state = ORDER_SETTLED;
    return ok;
}

bool user_orders_judge(struct user_orders *self, rekey_error *error) {
    if (vector_count(&self->times_without_id))
        qsort(self->times_without_id.items, vector_count(&self->times_without_id), sizeof(int64_t),
              by_time);
    for (struct order *order = self->orders; order < self->orders + self->count; order++) {
        /* A claim stands for as long as nothing is taken from the user. */
        if (order->state == ORDER_ABSENT && order->was_claimed &&
            self->counters.moves == self->moves_at_claims)
            order->state = ORDER_CLAIMED;
        if (order->state != ORDER_SETTLED && !judge_order(self, order, error))
            return false;
    }
    return true;
}

/* ---- Writing ---- */

static bool is_to_write(const struct order *order) {
    return order->state == ORDER_CLAIMED || order->state == ORDER_DIFFERENT ||
           order->state == ORDER_MOVING;
}

bool user_orders_plan(struct user_orders *self, uint64_t write_units_max) {
    struct transaction *next = &self->transaction;
    *next = (struct transaction){next->end, next->end, .former.is_move = self->former.size};
    size_t updates = 1U + next->former.is_move, actions = updates;
    uint64_t units =
        write_units_for(self->counters.size) + write_units_for(self->former_counters.size);
    for (; next->end < self->count; next->end++) {
        const struct order *order = &self->orders[next->end];
        if (!is_to_write(order))
            continue;
        bool moves = order->state == ORDER_MOVING, deletes = moves || order->stored_key.size;
        size_t more_actions = 1U + deletes + moves;
        uint64_t more_units =
            moves + (deletes
                         ? write_units_for(order->entry.facts.size) +
                               write_units_for(order->stored_size + !order->stored_size)
                         : write_units_for(size_max(order->entry.facts.size, order->stored_size)));
        if (actions > updates && (actions + more_actions > ACTIONS_MAX ||
                                  TRANSACTION_PRICE * (units + more_units) > write_units_max))
            break;
        actions += more_actions;
        units += more_units;
        next->user.orders += order->state != ORDER_DIFFERENT;
        next->former.orders -= moves && order->stored_key.size;
    }
    next->write_units = TRANSACTION_PRICE * units;
    return actions > updates;
}

static void write_put(const struct user_orders *self, const struct order *order,
                      struct buffer *body) {
    buffer_append_slice(body, SLICE("{\"Put\":"));
    write_start(body, self->loading->client, "Item", self->user, sort_key_of(self, order));
    body->failed |= self->loading->record.failed;
    buffer_append_slice(body, SLICE(",\"rows\":{\"L\":["));
    struct slice rows = order->entry.rows;
    for (struct packed_row row; packed_row_take(&rows, &row);) {
        buffer_append_slice(body, SLICE("{\"M\":{"));
        columns_write(loading_columns(self->loading, row), row.cells, body);
        buffer_append_slice(body, rows.size ? SLICE("}},") : SLICE("}}]}"));
    }
    write_end(body, order->state == ORDER_DIFFERENT && !order->stored_key.size);
    buffer_append_slice(body, SLICE("},"));
}

/* Where the former user seems to have only the claim, this demands that the order is not there: a
 * query can see a transaction's count without its orders. */
static void write_delete(const struct user_orders *self, const struct order *order,
                         struct buffer *body) {
    bool exists = order->stored_key.size;
    buffer_append_slice(body, SLICE("{\"Delete\":"));
    write_start(body, self->loading->client, "Key",
                order->state == ORDER_MOVING ? self->former : self->user,
                exists ? buffer_slice(&order->stored_key) : sort_key_of(self, order));
    write_end(body, exists);
    buffer_append_slice(body, SLICE("},"));
}

void user_orders_write_actions(const struct user_orders *self, struct buffer *body) {
    const struct dynamodb *client = self->loading->client;
    const struct transaction *transaction = &self->transaction;
    buffer_append_slice(body, SLICE("["));
    for (size_t i = transaction->first; i < transaction->end; i++) {
        const struct order *order = &self->orders[i];
        if (!is_to_write(order))
            continue;
        write_put(self, order, body);
        if (order->state == ORDER_MOVING || order->stored_key.size)
            write_delete(self, order, body);
        if (order->state == ORDER_MOVING) {
            buffer_append_slice(body, SLICE("{\"Put\":"));
            write_owner(body, client, order->entry.order, self->user, self->former);
            buffer_append_slice(body, SLICE("},"));
        }
    }
    if (self->former.size) {
        write_tree(body, counters_action(client, self->former, &self->former_counters,
                                         transaction->former));
        buffer_append_slice(body, SLICE(","));
    }
    write_tree(body, counters_action(client, self->user, &self->counters, transaction->user));
    buffer_append_slice(body, SLICE("]"));
}

static enum load_result result_if_written(const struct order *order) {
    return order->state == ORDER_DIFFERENT || order->stored_key.size ? RESULT_REPLACED
                                                                     : RESULT_CREATED;
}

bool user_orders_committed(struct user_orders *self, rekey_error *error) {
    const struct transaction *transaction = &self->transaction;
    for (size_t i = transaction->first; i < transaction->end; i++) {
        struct order *order = &self->orders[i];
        if (!is_to_write(order))
            continue;
        if (!loading_accept(self->loading, &order->entry, result_if_written(order), error))
            return false;
        order->state = ORDER_SETTLED;
    }
    return counters_apply(&self->counters, transaction->user, error) &&
           (!self->former_counters.exists ||
            counters_apply(&self->former_counters, transaction->former, error));
}

void user_orders_refused(struct user_orders *self, bool repeated) {
    for (size_t i = self->transaction.first; repeated && i < self->transaction.end; i++)
        if (is_to_write(&self->orders[i]))
            self->orders[i].result = result_if_written(&self->orders[i]);
    self->transaction.end = self->transaction.first;
}
