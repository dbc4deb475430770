/* Each user is a task: a read, so that a rerun costs no writes, and then a conditional put. If the
 * condition fails, someone else has written meanwhile, and the task starts again. */
#include "base/json.h"
#include "commands/orders/loading.h"
#include "commands/orders/writes.h"

#include <stdlib.h>

#define ALL_USERS_BYTES (16 * MIB)

struct registering {
    struct loading *loading;
    size_t bytes; /* of the users under way */
    bool finished;
};

struct registration {
    struct entry entry;
    bool writing;
    enum fate fate;       /* if the put succeeds */
    bool may_have_landed; /* a put whose reply was lost */
    struct patience patience;
    size_t size;
    char record[];
};

static void end_task(void *context, struct dynamodb_task *task) {
    struct registering *registering = context;
    struct registration *user = task->item;
    registering->bytes -= user->size;
    free(user);
    task->item = NULL;
}

static bool read_user(const struct loading *loading, struct dynamodb_task *task,
                      rekey_error *error) {
    struct registration *user = task->item;
    user->writing = false;
    return dynamodb_send(task, item_request(loading->client, user_key(user->entry.user)), error);
}

static bool start_user(void *context, struct dynamodb_task *task, rekey_error *error) {
    struct registering *registering = context;
    if (registering->finished || registering->bytes > ALL_USERS_BYTES)
        return true;
    struct slice record;
    if (!sorter_next(registering->loading->entries, &record, error))
        return false;
    registering->finished = !record.data;
    if (!record.data)
        return true;
    struct registration *user = task->item = calloc(1, sizeof *user + record.size);
    if (!user)
        return FAIL_MEMORY(error);
    registering->bytes += user->size = record.size;
    record.data = memcpy(user->record, record.data, record.size);
    user->entry = entry_take(&record, BY_USER);
    return read_user(registering->loading, task, error);
}

/* `stored` is the item to replace, whose account is carried over, or NULL. */
static json_t *put_request(struct loading *loading, const struct entry *user,
                           const json_t *stored) {
    struct packed_row row = packed_row_first(user->rows);
    struct buffer *body = &loading->body;
    struct account account = {0};
    if (stored)
        account_read(&account, stored);
    buffer_clear(body);
    write_start(body, loading->client, "Item", user->user, SLICE(USER_KEY));
    buffer_append_slice(body, SLICE(",\"" ORDERS_COUNT "\":"));
    write_tree(body, account.count ? json_incref(account.count) : number_attribute(0));
    if (account.moves) {
        buffer_append_slice(body, SLICE(",\"" MOVES_COUNT "\":"));
        write_tree(body, number_attribute(account.moves));
    }
    buffer_append_slice(body, SLICE(","));
    columns_write(loading_columns(loading, row), row.cells, body);
    write_end(body, false);
    json_t *put = body->failed ? NULL : json_parse(buffer_slice(body), JSON_ALLOW_NUL);
    put = stored ? account_demand(&account, put) : put;
    account_clear(&account);
    return put;
}

static bool write_user(struct loading *loading, struct dynamodb_task *task, const json_t *stored,
                       rekey_error *error) {
    struct registration *user = task->item;
    uint64_t units = write_units_for(user->entry.facts.size);
    user->fate = stored ? FATE_REPLACED : FATE_CREATED;
    if (!loading_writes(loading)) {
        loading->forecast_units += units;
        return loading_accept(loading, &user->entry, user->fate, error);
    }
    user->writing = true;
    struct dynamodb_message put = {"PutItem", put_request(loading, &user->entry, stored),
                                   .write_units = (double)units, .tolerated = {CONDITION_FAILED}};
    return dynamodb_send(task, put, error);
}

static bool judge_stored_user(struct loading *loading, struct dynamodb_task *task, json_t *stored,
                              rekey_error *error) {
    struct registration *user = task->item;
    if (!stored)
        return write_user(loading, task, NULL, error);
    size_t others =
        2U + !!json_object_get(stored, ORDERS_COUNT) + !!json_object_get(stored, MOVES_COUNT);
    struct packed_row row = packed_row_first(user->entry.rows);
    struct buffer difference = {0};
    bool ok;
    if (columns_match(loading_columns(loading, row), row.cells, stored, others, &difference))
        ok = loading_accept(loading, &user->entry,
                            user->may_have_landed ? user->fate : FATE_UNCHANGED, error);
    else if (loading->request->overwrite)
        ok = write_user(loading, task, stored, error);
    else
        ok = loading_leave_alone(loading, &user->entry, &difference, error);
    buffer_free(&difference);
    return ok;
}

static bool take_reply(void *context, struct dynamodb_task *task,
                       const struct dynamodb_reply *reply, rekey_error *error) {
    struct loading *loading = ((struct registering *)context)->loading;
    struct registration *user = task->item;
    if (reply->refusal) {
        user->may_have_landed |= reply->repeated;
        dynamodb_retry(task, DYNAMODB_CONFLICT, "another writer keeps changing a user");
        return patience_check(&user->patience, loading->run->runtime, user->entry.user, error) &&
               read_user(loading, task, error);
    }
    if (user->writing) {
        if (!loading_accept(loading, &user->entry, user->fate, error))
            return false;
        user->writing = false;
    } else if (!judge_stored_user(loading, task, json_object_get(reply->json, "Item"), error)) {
        return false;
    }
    if (!user->writing)
        end_task(context, task);
    return true;
}

bool loading_register_users(struct loading *loading, rekey_error *error) {
    struct registering registering = {.loading = loading};
    struct dynamodb_work work = {
        .start = start_user, .reply = take_reply, .abandon = end_task, .context = &registering};
    return dynamodb_run(loading->client, &work, error);
}
