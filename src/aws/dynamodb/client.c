#include "aws/dynamodb/client.h"

#include "aws/dynamodb/capacity.h"
#include "aws/dynamodb/service.h"
#include "aws/dynamodb/table_name.h"
#include "aws/session.h"
#include "aws/tasks.h"
#include "base/clock.h"
#include "base/json.h"

#include <stdlib.h>

struct dynamodb {
    struct table_name table;
    char subject[sizeof "table " + sizeof(struct table_name){0}.given];
    struct aws_session session;
    struct capacity capacity;
};

bool dynamodb_open(const char *table, const struct runtime *runtime, struct dynamodb **client,
                   rekey_error *error) {
    struct dynamodb *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_MEMORY(error);
    struct table_name *name = &opened->table;
    if (!table_name_parse(table, name, error) ||
        !aws_session_open(&opened->session, &DYNAMODB_SERVICE, name->is_arn ? &name->region : NULL,
                          runtime, error)) {
        dynamodb_close(opened);
        return false;
    }
    snprintf(opened->subject, sizeof opened->subject, "table %s", table);
    capacity_init(&opened->capacity, opened->session.client, name->bare);
    *client = opened;
    return true;
}

void dynamodb_close(struct dynamodb *client) {
    if (!client)
        return;
    aws_session_close(&client->session);
    free(client);
}

/* ---- Facts and settings ---- */

const char *dynamodb_table(const struct dynamodb *client) {
    return client->table.given;
}

const char *dynamodb_region(const struct dynamodb *client) {
    return client->session.endpoint.region.name;
}

const struct runtime *dynamodb_runtime(const struct dynamodb *client) {
    return &client->session.settings.runtime;
}

void dynamodb_usage(struct dynamodb *client, struct dynamodb_usage *usage) {
    struct aws_usage all;
    dispatcher_usage(client->session.client->dispatcher, &all);
    *usage = (struct dynamodb_usage){.requests = all.requests,
                                     .retries = all.retries,
                                     .throttled = all.throttled,
                                     .read_units = all.units[LANE_READ],
                                     .write_units = all.units[LANE_WRITE],
                                     .latency = all.latency};
}

double dynamodb_read_rate(struct dynamodb *client) {
    return dispatcher_meter(client->session.client->dispatcher, LANE_READ).rate;
}

double dynamodb_write_rate(struct dynamodb *client) {
    return dispatcher_meter(client->session.client->dispatcher, LANE_WRITE).rate;
}

void dynamodb_follow_capacity(struct dynamodb *client, const json_t *description) {
    capacity_follow(&client->capacity, description);
}

void dynamodb_note_new_table(struct dynamodb *client) {
    client->session.client->new_until = clock_now() + 60;
}

struct dynamodb_message dynamodb_describe(const struct dynamodb *client) {
    return (struct dynamodb_message){"DescribeTable",
                                     json_pack("{ss}", "TableName", client->table.given),
                                     .tolerated = {NOT_FOUND}};
}

/* ---- Many requests at once ---- */

struct task_state {
    struct dynamodb_task task; /* first, so that it leads back here */
    struct aws_task *inner;
    struct dynamodb *client;
};

struct work_state {
    struct dynamodb *client;
    const struct dynamodb_work *work;
};

bool dynamodb_send(struct dynamodb_task *task, struct dynamodb_message message,
                   rekey_error *error) {
    struct task_state *state = (struct task_state *)task;
    struct buffer *body = aws_task_buffer(state->inner);
    buffer_append_slice(body, message.text);
    bool ok = message.text.size ? buffer_check(body, error)
                                : json_append_text(body, message.body, JSON_COMPACT, error);
    json_decref(message.body);
    char target[64] = "DynamoDB_20120810.";
    strncat(target, message.operation, sizeof target - strlen(target) - 1);
    bool writes = message.write_units > 0, reads = message.read_units > 0;
    struct aws_request request = {
        .operation = message.operation,
        .subject = state->client->subject,
        .endpoint = &state->client->session.endpoint,
        .method = "POST",
        .headers = {{"content-type", "application/x-amz-json-1.0"}, {"x-amz-target", target}},
        .body = buffer_slice(body),
        .lane = writes  ? LANE_WRITE
                : reads ? LANE_READ
                        : LANE_FREE,
        .units = writes ? message.write_units : message.read_units,
        .tolerated = {message.tolerated[0], message.tolerated[1], message.tolerated[2]}};
    return ok && aws_send(state->inner, &request, error);
}

void dynamodb_retry(struct dynamodb_task *task, enum retry_reason reason, const char *cause) {
    aws_retry(((struct task_state *)task)->inner, reason, cause);
}

static bool start_task(void *context, struct aws_task *task, rekey_error *error) {
    const struct work_state *outer = context;
    struct task_state *state = aws_task_state(task);
    *state = (struct task_state){.inner = task, .client = outer->client};
    return outer->work->start(outer->work->context, &state->task, error);
}

/* Keys that a batch read lists under the bare name must not pass for misses. */
static bool list_under_arn(const struct table_name *table, json_t *reply, const char *member) {
    json_t *by_table = json_object_get(reply, member);
    json_t *listed = table->is_arn ? json_object_get(by_table, table->bare) : NULL;
    return !listed || json_object_set(by_table, table->given, listed) == 0;
}

static bool take_reply(void *context, struct aws_task *task, const struct aws_reply *reply,
                       rekey_error *error) {
    const struct work_state *outer = context;
    const json_t *consumed = json_object_get(reply->document, "ConsumedCapacity");
    const json_t *units = json_object_get(
        json_is_array(consumed) ? json_array_get(consumed, 0) : consumed, "CapacityUnits");
    if (json_is_number(units))
        aws_set_cost(task, json_number_value(units));
    if (!list_under_arn(&outer->client->table, reply->document, "Responses") ||
        !list_under_arn(&outer->client->table, reply->document, "UnprocessedKeys"))
        return FAIL_MEMORY(error);
    struct dynamodb_reply own = {reply->document, reply->refusal, reply->repeated,
                                 json_number_value(units)};
    return outer->work->reply(outer->work->context, aws_task_state(task), &own, error);
}

static void abandon_task(void *context, struct aws_task *task) {
    const struct dynamodb_work *work = ((const struct work_state *)context)->work;
    struct dynamodb_task *own = aws_task_state(task);
    if (work->abandon && own->item)
        work->abandon(work->context, own);
}

/* If the table cannot be described just now, the rates stay as they are. */
static void watch_capacity(void *context) {
    struct dynamodb *client = ((const struct work_state *)context)->client;
    capacity_explain_delay(&client->capacity);
    if (!capacity_take_turn(&client->capacity))
        return;
    struct dynamodb_reply reply;
    if (dynamodb_call_with(client, (struct dynamodb_retries){.retry_seconds = 1},
                           dynamodb_describe(client), &reply, &(rekey_error){0}) &&
        json_object_get(reply.json, "Table"))
        capacity_follow(&client->capacity, json_object_get(reply.json, "Table"));
    json_decref(reply.json);
}

static bool perform(struct dynamodb *client, const struct dynamodb_work *work,
                    struct dynamodb_retries retries, rekey_error *error) {
    struct aws_work inner = {.start = start_task,
                             .reply = take_reply,
                             .abandon = abandon_task,
                             .poll = watch_capacity,
                             .context = &(struct work_state){client, work},
                             .state_size = sizeof(struct task_state),
                             .width = work->width,
                             .retry_seconds = retries.retry_seconds,
                             .grace_seconds = retries.grace_seconds};
    return aws_perform(client->session.client, &inner, error);
}

bool dynamodb_run(struct dynamodb *client, const struct dynamodb_work *work, rekey_error *error) {
    return perform(client, work, (struct dynamodb_retries){0}, error);
}

/* ---- One request ---- */

struct call {
    struct dynamodb_retries retries;
    struct dynamodb_message message;
    bool sent;
    struct dynamodb_reply *reply;
};

static bool start_call(void *context, struct dynamodb_task *task, rekey_error *error) {
    struct call *call = context;
    if (call->sent)
        return true;
    call->sent = true;
    return dynamodb_send(task, call->message, error);
}

static bool keep_reply(void *context, struct dynamodb_task *task,
                       const struct dynamodb_reply *reply, rekey_error *error) {
    (void)error;
    struct call *call = context;
    const char *pending = call->retries.pending ? call->retries.pending(reply) : NULL;
    if (pending) {
        dynamodb_retry(task, RETRY_CONFLICT, pending);
    } else if (call->reply) {
        *call->reply = *reply;
        json_incref(reply->json);
    }
    return true;
}

bool dynamodb_call_with(struct dynamodb *client, struct dynamodb_retries retries,
                        struct dynamodb_message message, struct dynamodb_reply *reply,
                        rekey_error *error) {
    if (reply)
        *reply = (struct dynamodb_reply){0};
    struct call call = {.retries = retries, .message = message, .reply = reply};
    struct dynamodb_work work = {
        .start = start_call, .reply = keep_reply, .context = &call, .width = 1};
    bool ok = perform(client, &work, retries, error);
    if (!call.sent)
        json_decref(message.body);
    return ok;
}

bool dynamodb_call(struct dynamodb *client, struct dynamodb_message message,
                   struct dynamodb_reply *reply, rekey_error *error) {
    return dynamodb_call_with(client, (struct dynamodb_retries){0}, message, reply, error);
}
