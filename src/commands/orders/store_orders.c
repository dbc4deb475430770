/* For each user: read what they have, claim each order that they lack, and write those, one
 * transaction after another. An order whose claim another user holds is moved, or left alone.
 *
 * Every transaction demands the counters that were read before the claims were made, and whoever
 * takes an order or a claim away changes those counters. So if it commits, the claims still stand,
 * and an order that was absent is absent still, under whatever time. That is why a claim can be a
 * plain put, at half the price of one within the transaction. If a condition fails, all is read
 * again. */
#include "commands/orders/partition.h"
#include "commands/orders/user_orders.h"

#include "base/uuid.h"
#include "commands/orders/json_text.h"

#include <stdlib.h>
#include <sys/queue.h>

#define OVER_CAPACITY "ProvisionedThroughputExceededException"
#define THROTTLED "ThrottlingException"
#define CONFLICTING "transactions conflict with another writer's"

/* A user who has more is loaded in several turns, each of which reads all that is stored. */
#define USER_BYTES (16 * MIB)

enum {
    /* A page of stored orders is up to 3 MB of JSON, and all of them may arrive at once. Writers
     * need no limit here, since the client knows the size of their requests. */
    READERS_MAX = 32,
    TRANSACTION_UNITS_MAX = 400 /* of the 1,000 that a partition serves in a second */
};

/* A user under way. They have one task, except that claims are made side by side. */
struct active_user {
    struct user_orders orders;
    size_t bytes;
    enum {
        READING,
        CLAIMING,
        WRITING
    } phase;
    size_t next_claim, claims_under_way;
    uint64_t write_units_max;
    struct retry_deadline deadline;
    LIST_ENTRY(active_user) among_all;
    TAILQ_ENTRY(active_user) in_queue;
};

TAILQ_HEAD(user_queue, active_user);

struct writer {
    struct loading *loading;
    struct slice next_record;
    size_t bytes;                     /* of the users under way */
    const struct active_user *leader; /* the next record is this user's too, and must wait */
    size_t readers;
    LIST_HEAD(, active_user) all;
    struct user_queue to_read, to_claim;
};

static void end_user(struct writer *writer, struct active_user *user) {
    writer->bytes -= user->bytes;
    if (writer->leader == user)
        writer->leader = NULL;
    LIST_REMOVE(user, among_all);
    user_orders_free(&user->orders);
    free(user);
}

/* ---- Reading ---- */

static bool ask_for_page(struct dynamodb_task *task, json_t *after, rekey_error *error) {
    struct active_user *user = task->item;
    const struct user_orders *orders = &user->orders;
    struct partition_query query = {.user = orders->user};
    if (orders->former.size)
        query = (struct partition_query){orders->former, .projection = KEYS_AND_COUNT};
    user->phase = READING;
    return dynamodb_send(task, partition_request(orders->loading->client, query, after), error);
}

static bool start_reading(struct writer *writer, struct dynamodb_task *task, rekey_error *error) {
    writer->readers++;
    user_orders_forget(&((struct active_user *)task->item)->orders);
    return ask_for_page(task, NULL, error);
}

static struct slice user_of(struct slice records) {
    return entry_take(&records, BY_USER).user;
}

static bool take_records(struct writer *writer, struct active_user *user, rekey_error *error) {
    struct buffer *records = &user->orders.records;
    bool same_user;
    do {
        size_t bytes = writer->next_record.size + sizeof(struct order);
        user->bytes += bytes;
        writer->bytes += bytes;
        buffer_append_slice(records, writer->next_record);
        if (!buffer_check(records, error) ||
            !sorter_next(writer->loading->entries, &writer->next_record, error))
            return false;
        same_user = writer->next_record.data &&
                    slice_equal(user_of(writer->next_record), user_of(buffer_slice(records)));
    } while (same_user && user->bytes < USER_BYTES);
    if (same_user)
        writer->leader = user;
    return user_orders_index(&user->orders, writer->loading, error);
}

/* ---- Writing ---- */

static bool plan(struct active_user *user) {
    double rate = dynamodb_write_rate(user->orders.loading->client);
    bool rate_is_less = rate > 0 && rate < (double)user->write_units_max;
    return user_orders_plan(&user->orders, rate_is_less ? (uint64_t)rate : user->write_units_max);
}

/* The client repeats a request whose outcome is unknown as it is, and the token makes that safe.
 * One that is known to have been refused comes here again, for a new token. */
static bool send_transaction(struct dynamodb_task *task, rekey_error *error) {
    struct active_user *user = task->item;
    struct buffer *body = &user->orders.loading->body;
    struct uuid token;
    if (!uuids_generate(&token, 1, error))
        return false;
    user->phase = WRITING;
    buffer_clear(body);
    buffer_append_slice(body, SLICE("{\"TransactItems\":"));
    user_orders_write_actions(&user->orders, body);
    buffer_printf(body, ",\"ClientRequestToken\":\"%s\",\"ReturnConsumedCapacity\":\"TOTAL\"}",
                  uuid_text(&token).text);
    struct dynamodb_message message = {
        "TransactWriteItems", .write_units = (double)user->orders.transaction.write_units,
        .tolerated = {TRANSACTION_CANCELLED, OVER_CAPACITY, THROTTLED}};
    return dynamodb_send(task, write_message(message, body), error);
}

static bool write_next(struct writer *writer, struct dynamodb_task *task, rekey_error *error) {
    struct active_user *user = task->item;
    while (plan(user)) {
        if (loading_writes(writer->loading))
            return send_transaction(task, error);
        writer->loading->forecast_units += user->orders.transaction.write_units;
        if (!user_orders_committed(&user->orders, error))
            return false;
    }
    if (user_orders_choose_former(&user->orders))
        return ask_for_page(task, NULL, error);
    end_user(writer, user);
    return true;
}

/* From the mildest to the gravest. */
enum cancellation {
    CANCELLED_BY_CONFLICT,
    CANCELLED_BY_THROTTLING,
    CANCELLED_BY_CONDITION,
    CANCELLED_FOR_GOOD
};

static enum cancellation cancellation_for(const char *code) {
    if (!*code || strcmp(code, "None") == 0 || strcmp(code, "TransactionConflict") == 0)
        return CANCELLED_BY_CONFLICT;
    if (strcmp(code, "ThrottlingError") == 0 || strcmp(code, "ProvisionedThroughputExceeded") == 0)
        return CANCELLED_BY_THROTTLING;
    return strcmp(code, "ConditionalCheckFailed") == 0 ? CANCELLED_BY_CONDITION
                                                       : CANCELLED_FOR_GOOD;
}

static bool read_again(struct writer *writer, struct dynamodb_task *task, rekey_error *error) {
    struct active_user *user = task->item;
    if (!retry_deadline_check(&user->deadline, writer->loading->run->runtime, user->orders.user,
                              error))
        return false;
    if (writer->readers == READERS_MAX) {
        TAILQ_INSERT_TAIL(&writer->to_read, user, in_queue);
        return true;
    }
    dynamodb_retry(task, RETRY_CONFLICT, CONFLICTING);
    return start_reading(writer, task, error);
}

static bool take_refusal(struct writer *writer, struct dynamodb_task *task,
                         const struct dynamodb_reply *reply, rekey_error *error) {
    struct active_user *user = task->item;
    const json_t *reasons = json_object_get(reply->json, "CancellationReasons");
    enum cancellation gravest = strcmp(reply->refusal, TRANSACTION_CANCELLED) == 0
                                    ? CANCELLED_BY_CONFLICT
                                    : CANCELLED_BY_THROTTLING;
    for (size_t i = 0; i < json_array_size(reasons); i++) {
        const json_t *reason = json_array_get(reasons, i);
        enum cancellation cause = cancellation_for(text_in(reason, "Code"));
        if (cause == CANCELLED_FOR_GOOD)
            return FAIL(error, "DynamoDB refused the orders of user %s: %s: %s",
                        quoted(user->orders.user).text, text_in(reason, "Code"),
                        text_in(reason, "Message"));
        gravest = cause > gravest ? cause : gravest;
    }
    user_orders_refused(&user->orders, reply->repeated);
    if (gravest == CANCELLED_BY_CONDITION)
        return read_again(writer, task, error);
    if (gravest == CANCELLED_BY_THROTTLING) {
        user->write_units_max = user->orders.transaction.write_units / 2;
        dynamodb_retry(task, RETRY_THROTTLED, "transactions are throttled (lower --rate)");
    } else {
        dynamodb_retry(task, RETRY_CONFLICT, CONFLICTING);
    }
    return write_next(writer, task, error);
}

static bool take_outcome(struct writer *writer, struct dynamodb_task *task,
                         const struct dynamodb_reply *reply, rekey_error *error) {
    struct active_user *user = task->item;
    if (reply->refusal)
        return take_refusal(writer, task, reply, error);
    user->deadline = (struct retry_deadline){0};
    user->write_units_max =
        size_min(user->write_units_max + user->write_units_max / 8 + 1, TRANSACTION_UNITS_MAX);
    return user_orders_committed(&user->orders, error) && write_next(writer, task, error);
}

/* ---- Claiming ---- */

static bool has_more_to_claim(struct active_user *user) {
    while (user->next_claim < user->orders.count &&
           user->orders.orders[user->next_claim].state != ORDER_ABSENT)
        user->next_claim++;
    return user->next_claim < user->orders.count;
}

static bool send_claim(struct dynamodb_task *task, bool only_ask, rekey_error *error) {
    struct user_orders *orders = &((struct active_user *)task->item)->orders;
    struct order *order = &orders->orders[task->index];
    struct loading *loading = orders->loading;
    order->state = only_ask ? ORDER_ASKING : ORDER_CLAIMING;
    return dynamodb_send(
        task,
        only_ask ? item_request(loading->client, owner_key(order->entry.order))
                 : write_claim(&loading->body, loading->client, order->entry.order, orders->user),
        error);
}

static bool claim_next(struct writer *writer, struct dynamodb_task *task, rekey_error *error) {
    struct active_user *user = task->item;
    task->index = user->next_claim++;
    user->claims_under_way++;
    if (!has_more_to_claim(user))
        TAILQ_REMOVE(&writer->to_claim, user, in_queue);
    return send_claim(task, !loading_writes(writer->loading), error);
}

static bool take_claim(struct writer *writer, struct dynamodb_task *task,
                       const struct dynamodb_reply *reply, rekey_error *error) {
    struct active_user *user = task->item;
    struct order *order = &user->orders.orders[task->index];
    const json_t *item = json_object_get(reply->json, "Item");
    struct slice owner = attribute_string(item, "user");
    if (item && !owner.size)
        return FAIL(error, "the " OWNER_KEY " item of the order %s names no user (delete it)",
                    quoted(order->entry.order).text);
    if (!item && reply->refusal)
        return send_claim(task, true, error);
    if (!item && order->state == ORDER_ASKING && loading_writes(writer->loading))
        return retry_deadline_check(&user->deadline, writer->loading->run->runtime,
                                    user->orders.user, error) &&
               send_claim(task, false, error);
    writer->loading->forecast_units += !item;
    order->state = !item || slice_equal(owner, user->orders.user) ? ORDER_CLAIMED : ORDER_FOREIGN;
    if (order->state == ORDER_FOREIGN)
        buffer_append_slice(&order->owner, owner);
    user->claims_under_way--;
    if (!buffer_check(&order->owner, error))
        return false;
    if (has_more_to_claim(user))
        return claim_next(writer, task, error);
    return user->claims_under_way || write_next(writer, task, error);
}

/* ---- Tasks ---- */

static bool take_page(struct writer *writer, struct dynamodb_task *task,
                      const struct dynamodb_reply *reply, rekey_error *error) {
    struct active_user *user = task->item;
    json_t *after;
    if (!partition_take_page(reply, (struct item_visitor){user_orders_see_item, &user->orders},
                             &after, error))
        return false;
    if (after)
        return ask_for_page(task, after, error);
    writer->readers -= !user->orders.former.size;
    if (!user_orders_judge(&user->orders, error))
        return false;
    user->next_claim = 0;
    if (!has_more_to_claim(user))
        return write_next(writer, task, error);
    user->phase = CLAIMING;
    TAILQ_INSERT_TAIL(&writer->to_claim, user, in_queue);
    return claim_next(writer, task, error);
}

static bool take_reply(void *writer, struct dynamodb_task *task, const struct dynamodb_reply *reply,
                       rekey_error *error) {
    const struct active_user *user = task->item;
    return user->phase == READING    ? take_page(writer, task, reply, error)
           : user->phase == CLAIMING ? take_claim(writer, task, reply, error)
                                     : take_outcome(writer, task, reply, error);
}

static bool start_task(void *context, struct dynamodb_task *task, rekey_error *error) {
    struct writer *writer = context;
    if ((task->item = TAILQ_FIRST(&writer->to_claim)))
        return claim_next(writer, task, error);
    if (writer->readers == READERS_MAX)
        return true;
    struct active_user *user = task->item = TAILQ_FIRST(&writer->to_read);
    if (user) {
        TAILQ_REMOVE(&writer->to_read, user, in_queue);
        return start_reading(writer, task, error);
    }
    if (!writer->next_record.data || writer->leader || writer->bytes > USER_BYTES)
        return true;
    if (!(user = task->item = calloc(1, sizeof *user)))
        return FAIL_MEMORY(error);
    user->write_units_max = TRANSACTION_UNITS_MAX;
    LIST_INSERT_HEAD(&writer->all, user, among_all);
    return take_records(writer, user, error) && start_reading(writer, task, error);
}

bool loading_store_orders(struct loading *loading, rekey_error *error) {
    struct writer writer = {.loading = loading};
    TAILQ_INIT(&writer.to_read);
    TAILQ_INIT(&writer.to_claim);
    struct dynamodb_work work = {.start = start_task, .reply = take_reply, .context = &writer};
    bool ok = sorter_next(loading->entries, &writer.next_record, error) &&
              dynamodb_run(loading->client, &work, error);
    for (struct active_user *user = LIST_FIRST(&writer.all), *next; user; user = next) {
        next = LIST_NEXT(user, among_all);
        end_user(&writer, user);
    }
    return ok;
}
