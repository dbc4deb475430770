/* Each portion is a task: it reads what the user has, and then writes what is lacking, one
 * transaction after another.
 *
 * Every transaction demands the count that was read. So if it commits, nobody has added an order in
 * between, and an order that was absent is absent still, under whatever time. If a condition fails,
 * the task reads again. Only that reading can say that there is no such user. */
#include "commands/orders/partition.h"
#include "commands/orders/portion.h"

#include "base/text.h"
#include "base/uuid.h"

#include <stdlib.h>
#include <sys/queue.h>

#define CANCELLED "TransactionCanceledException"
#define CONFLICTING "transactions conflict with another writer's"

/* A user who has more is loaded in several portions, each of which reads all that is stored. */
#define PORTION_BYTES (16 * MIB)

enum {
    /* A page of stored orders is up to 3 MB of JSON, and all of them may arrive at once. Writers
     * need no limit here, since the client knows the size of their requests. */
    READERS_MAX = 32
};

struct placing {
    struct loading *loading;
    struct slice next_record;
    size_t bytes;                /* of the portions under way */
    const struct errand *leader; /* the next portion has the same user as this, and must wait */
    size_t readers;
    SLIST_HEAD(, errand) waiting; /* for their turn to read again */
};

struct errand {
    struct portion portion;
    size_t bytes;
    bool writing, finished;
    struct patience patience;
    SLIST_ENTRY(errand) link;
};

static void end_errand(struct placing *placing, struct errand *errand) {
    placing->bytes -= errand->bytes;
    if (placing->leader == errand)
        placing->leader = NULL;
    portion_free(&errand->portion);
    free(errand);
}

static void end_task(void *context, struct dynamodb_task *task) {
    end_errand(context, task->item);
    task->item = NULL;
}

/* NULL if none is waiting. */
static struct errand *take_waiting(struct placing *placing) {
    struct errand *errand = SLIST_FIRST(&placing->waiting);
    if (errand)
        SLIST_REMOVE_HEAD(&placing->waiting, link);
    return errand;
}

/* ---- Reading ---- */

static bool ask_for_page(struct dynamodb_task *task, json_t *after, rekey_error *error) {
    const struct portion *portion = &((struct errand *)task->item)->portion;
    struct partition_query query = {.user = portion->user};
    return dynamodb_send(task, partition_request(portion->loading->loader->client, query, after),
                         error);
}

static bool start_reading(struct placing *placing, struct dynamodb_task *task, rekey_error *error) {
    struct errand *errand = task->item;
    errand->writing = false;
    placing->readers++;
    portion_forget(&errand->portion);
    return ask_for_page(task, NULL, error);
}

static struct slice user_of(struct slice records) {
    return entry_take(&records, BY_USER).user;
}

static bool fill_portion(struct placing *placing, struct errand *errand, rekey_error *error) {
    struct buffer *records = &errand->portion.records;
    bool same_user;
    do {
        size_t bytes = placing->next_record.size + sizeof(struct placement);
        errand->bytes += bytes;
        placing->bytes += bytes;
        buffer_append_slice(records, placing->next_record);
        if (!buffer_check(records, error) ||
            !sorter_next(placing->loading->entries, &placing->next_record, error))
            return false;
        same_user = placing->next_record.data &&
                    slice_equal(user_of(placing->next_record), user_of(buffer_slice(records)));
    } while (same_user && errand->bytes < PORTION_BYTES);
    if (same_user)
        placing->leader = errand;
    return portion_index(&errand->portion, placing->loading, error);
}

static bool start_portion(void *context, struct dynamodb_task *task, rekey_error *error) {
    struct placing *placing = context;
    if (placing->readers == READERS_MAX)
        return true;
    if ((task->item = take_waiting(placing)))
        return start_reading(placing, task, error);
    if (!placing->next_record.data || placing->leader || placing->bytes > PORTION_BYTES)
        return true;
    if (!(task->item = calloc(1, sizeof(struct errand))))
        return FAIL_MEMORY(error);
    return fill_portion(placing, task->item, error) && start_reading(placing, task, error);
}

/* ---- Writing ---- */

/* The client repeats a request whose outcome is unknown as it is, and the token makes that safe.
 * One that is known to have been cancelled comes here again, for a new token. */
static bool send_transaction(struct dynamodb_task *task, rekey_error *error) {
    struct errand *errand = task->item;
    struct uuid token;
    if (!uuids_generate(&token, 1, error))
        return false;
    errand->writing = true;
    json_t *body =
        json_pack("{so ss ss}", "TransactItems", portion_actions(&errand->portion),
                  "ClientRequestToken", uuid_text(&token).text, "ReturnConsumedCapacity", "TOTAL");
    struct dynamodb_message message = {"TransactWriteItems", body,
                                       .write_units = (double)errand->portion.write_units,
                                       .tolerated = {CANCELLED}};
    return dynamodb_send(task, message, error);
}

static bool write_next(struct dynamodb_task *task, rekey_error *error) {
    struct errand *errand = task->item;
    struct portion *portion = &errand->portion;
    struct loader *loader = portion->loading->loader;
    while (portion_plan(portion)) {
        if (!loader->run->options->dry_run)
            return send_transaction(task, error);
        loader->forecast_units += portion->write_units;
        if (!portion_committed(portion, error))
            return false;
    }
    errand->finished = true;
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

static bool read_again(struct placing *placing, struct dynamodb_task *task, rekey_error *error) {
    struct errand *errand = task->item;
    if (!patience_check(&errand->patience, placing->loading->loader->run->runtime,
                        errand->portion.user, error))
        return false;
    if (placing->readers == READERS_MAX) {
        SLIST_INSERT_HEAD(&placing->waiting, errand, link);
        task->item = NULL;
        return true;
    }
    dynamodb_retry(task, DYNAMODB_CONFLICT, CONFLICTING);
    return start_reading(placing, task, error);
}

static bool take_cancellation(struct placing *placing, struct dynamodb_task *task,
                              const struct dynamodb_reply *reply, rekey_error *error) {
    struct errand *errand = task->item;
    struct portion *portion = &errand->portion;
    const json_t *reasons = json_object_get(reply->json, "CancellationReasons");
    enum cancellation gravest = CANCELLED_BY_CONFLICT;
    for (size_t i = 0; i < json_array_size(reasons); i++) {
        const json_t *reason = json_array_get(reasons, i);
        enum cancellation cause = cancellation_for(member_text(reason, "Code"));
        if (cause == CANCELLED_FOR_GOOD)
            return FAIL(error, "DynamoDB refused the orders of user %s: %s: %s",
                        quoted(portion->user).text, member_text(reason, "Code"),
                        member_text(reason, "Message"));
        gravest = cause > gravest ? cause : gravest;
    }
    if (reply->repeated)
        portion_may_have_committed(portion);
    if (gravest == CANCELLED_BY_CONDITION)
        return read_again(placing, task, error);
    if (gravest == CANCELLED_BY_THROTTLING)
        dynamodb_retry(task, DYNAMODB_THROTTLED, "transactions are throttled (lower --rate)");
    else
        dynamodb_retry(task, DYNAMODB_CONFLICT, CONFLICTING);
    return send_transaction(task, error);
}

/* ---- Replies ---- */

static bool advance(struct placing *placing, struct dynamodb_task *task,
                    const struct dynamodb_reply *reply, rekey_error *error) {
    struct errand *errand = task->item;
    struct portion *portion = &errand->portion;
    if (reply->refusal)
        return take_cancellation(placing, task, reply, error);
    if (errand->writing) {
        errand->patience = (struct patience){0};
        return portion_committed(portion, error) && write_next(task, error);
    }
    json_t *after;
    if (!partition_take_page(reply, (struct item_visitor){portion_see_item, portion}, &after,
                             error))
        return false;
    if (after)
        return ask_for_page(task, after, error);
    placing->readers--;
    return portion_judge(portion, error) && write_next(task, error);
}

static bool take_reply(void *context, struct dynamodb_task *task,
                       const struct dynamodb_reply *reply, rekey_error *error) {
    if (!advance(context, task, reply, error))
        return false;
    const struct errand *errand = task->item;
    if (errand && errand->finished)
        end_task(context, task);
    return true;
}

bool loading_place_orders(struct loading *loading, rekey_error *error) {
    struct placing placing = {.loading = loading};
    struct dynamodb_work work = {
        .start = start_portion, .reply = take_reply, .abandon = end_task, .context = &placing};
    bool ok = sorter_next(loading->entries, &placing.next_record, error) &&
              dynamodb_run(loading->loader->client, &work, error);
    for (struct errand *errand; (errand = take_waiting(&placing));)
        end_errand(&placing, errand);
    return ok;
}
