/* Each user is a task: a read, so that a rerun costs no writes, and then a conditional put. If the
 * condition fails, someone else has written meanwhile, and the task starts again. */
#include "base/json.h"
#include "commands/orders/json_text.h"
#include "commands/orders/loading.h"

#include <stdlib.h>

#define ALL_USERS_BYTES (16 * MIB)

struct writer {
    struct loading *loading;
    size_t bytes; /* of the users under way */
    bool finished;
};

struct active_user {
    struct entry entry;
    bool writing;
    enum load_result result; /* if the put succeeds */
    bool may_have_landed;    /* a put whose reply was lost */
    struct retry_deadline deadline;
    size_t size;
    char record[];
};

static void end_task(void *context, struct dynamodb_task *task) {
    struct writer *writer = context;
    struct active_user *user = task->item;
    writer->bytes -= user->size;
    free(user);
    task->item = NULL;
}

static bool read_user(const struct loading *loading, struct dynamodb_task *task,
                      rekey_error *error) {
    struct active_user *user = task->item;
    user->writing = false;
    return dynamodb_send(task, item_request(loading->client, user_key(user->entry.user)), error);
}

static bool start_user(void *context, struct dynamodb_task *task, rekey_error *error) {
    struct writer *writer = context;
    if (writer->finished || writer->bytes > ALL_USERS_BYTES)
        return true;
    struct slice record;
    if (!sorter_next(writer->loading->entries, &record, error))
        return false;
    writer->finished = !record.data;
    if (!record.data)
        return true;
    struct active_user *user = task->item = calloc(1, sizeof *user + record.size);
    if (!user)
        return FAIL_MEMORY(error);
    writer->bytes += user->size = record.size;
    record.data = memcpy(user->record, record.data, record.size);
    user->entry = entry_take(&record, BY_USER);
    return read_user(writer->loading, task, error);
}

/* `stored` is the item to replace, whose counters are carried over, or NULL. */
static json_t *put_request(struct loading *loading, const struct entry *user,
                           const json_t *stored) {
    struct packed_row row = packed_row_first(user->rows);
    struct buffer *body = &loading->body;
    struct counters counters = {0};
    if (stored)
        counters_read(&counters, stored);
    buffer_clear(body);
    write_start(body, loading->client, "Item", user->user, SLICE(USER_KEY));
    buffer_append_slice(body, SLICE(",\"" ORDERS_COUNT "\":"));
    write_tree(body, counters.count ? json_incref(counters.count) : number_attribute(0));
    if (counters.moves) {
        buffer_append_slice(body, SLICE(",\"" MOVES_COUNT "\":"));
        write_tree(body, number_attribute(counters.moves));
    }
    buffer_append_slice(body, SLICE(","));
    columns_write(loading_columns(loading, row), row.cells, body);
    write_end(body, false);
    json_t *put = body->failed ? NULL : json_parse(buffer_slice(body), JSON_ALLOW_NUL);
    put = stored ? counters_require(&counters, put) : put;
    counters_clear(&counters);
    return put;
}

static bool write_user(struct loading *loading, struct dynamodb_task *task, const json_t *stored,
                       rekey_error *error) {
    struct active_user *user = task->item;
    uint64_t units = write_units_for(user->entry.facts.size);
    user->result = stored ? RESULT_REPLACED : RESULT_CREATED;
    if (!loading_writes(loading)) {
        loading->forecast_units += units;
        return loading_accept(loading, &user->entry, user->result, error);
    }
    user->writing = true;
    struct dynamodb_message put = {"PutItem", put_request(loading, &user->entry, stored),
                                   .write_units = (double)units, .tolerated = {CONDITION_FAILED}};
    return dynamodb_send(task, put, error);
}

static bool judge_stored_user(struct loading *loading, struct dynamodb_task *task, json_t *stored,
                              rekey_error *error) {
    struct active_user *user = task->item;
    if (!stored)
        return write_user(loading, task, NULL, error);
    size_t others =
        2U + !!json_object_get(stored, ORDERS_COUNT) + !!json_object_get(stored, MOVES_COUNT);
    struct packed_row row = packed_row_first(user->entry.rows);
    struct buffer difference = {0};
    bool ok;
    if (columns_match(loading_columns(loading, row), row.cells, stored, others, &difference))
        ok = loading_accept(loading, &user->entry,
                            user->may_have_landed ? user->result : RESULT_UNCHANGED, error);
    else if (loading->request->overwrite)
        ok = write_user(loading, task, stored, error);
    else
        ok = loading_leave_alone(loading, &user->entry, &difference, error);
    buffer_free(&difference);
    return ok;
}

static bool take_reply(void *context, struct dynamodb_task *task,
                       const struct dynamodb_reply *reply, rekey_error *error) {
    struct loading *loading = ((struct writer *)context)->loading;
    struct active_user *user = task->item;
    if (reply->refusal) {
        user->may_have_landed |= reply->repeated;
        dynamodb_retry(task, RETRY_CONFLICT, "another writer keeps changing a user");
        return retry_deadline_check(&user->deadline, loading->run->runtime, user->entry.user,
                                    error) &&
               read_user(loading, task, error);
    }
    if (user->writing) {
        if (!loading_accept(loading, &user->entry, user->result, error))
            return false;
        user->writing = false;
    } else if (!judge_stored_user(loading, task, json_object_get(reply->json, "Item"), error)) {
        return false;
    }
    if (!user->writing)
        end_task(context, task);
    return true;
}

bool loading_store_users(struct loading *loading, rekey_error *error) {
    struct writer writer = {.loading = loading};
    struct dynamodb_work work = {
        .start = start_user, .reply = take_reply, .abandon = end_task, .context = &writer};
    return dynamodb_run(loading->client, &work, error);
}
