/* A run keeps one caller's tasks going. Each task has a slot, which is with the dispatcher, or in
 * the outbox on its way there, or spare. The retry policy is all here. */
#include "aws/dynamodb/client_state.h"

#include "aws/dynamodb/pacing.h"
#include "aws/dynamodb/verdict.h"
#include "base/clock.h"
#include "base/json.h"

#include <math.h>
#include <stdlib.h>

#define RUN_MAX_BYTES (16 * MIB)  /* of requests, past which no task starts */
#define KEPT_MAX_BYTES (64 * KIB) /* a larger buffer is not kept for the next request */
#define BACKLOG_SECONDS 1         /* of writes at the capped rate, past which no task starts */
#define GRACE_SECONDS 0.8
#define SKEW_SECONDS 120 /* a clock that is closer than this is not why a signature failed */

/* What tasks have asked for, and not yet had a reply to. */
struct backlog {
    size_t bytes;
    double write_units;
};

struct slot {
    struct parcel parcel; /* first, so that it leads back to the slot */
    struct dynamodb_task task;
    struct dynamodb_message message; /* without its body */
    struct backlog counted;          /* its part of the run's */

    /* What the last callback asked for. */
    bool has_request;
    const char *retry_cause;
    enum dynamodb_setback setback;

    bool repeated;
    unsigned failures; /* in a row */
    double failing_since;
};

struct run {
    struct dynamodb *client;
    const struct dynamodb_work *work;
    struct inbox inbox;
    struct parcels outbox, arrived, spare;
    size_t tasks;
    size_t away; /* with the dispatcher or in the inbox */
    struct backlog backlog;
    double last_progress;
    double stopped_at;
    unsigned short chance[3];
};

static struct slot *slot_of(struct dynamodb_task *task) {
    return (struct slot *)((char *)task - offsetof(struct slot, task));
}

static struct slot *take_first(struct parcels *parcels) {
    struct parcel *parcel = TAILQ_FIRST(parcels);
    if (parcel)
        TAILQ_REMOVE(parcels, parcel, link);
    return (struct slot *)parcel;
}

static void empty(struct buffer *buffer) {
    if (buffer->capacity > KEPT_MAX_BYTES)
        buffer_free(buffer);
    buffer_clear(buffer);
}

/* ---- For the callbacks ---- */

bool dynamodb_send(struct dynamodb_task *task, struct dynamodb_message message,
                   rekey_error *error) {
    struct slot *slot = slot_of(task);
    struct buffer *body = &slot->parcel.exchange.body;
    empty(body);
    bool ok = json_append_text(body, message.body, JSON_COMPACT, error);
    json_decref(message.body);
    message.body = NULL;
    slot->message = message;
    slot->parcel.operation = message.operation;
    slot->parcel.write_units = message.write_units;
    slot->has_request = true;
    slot->repeated = false;
    return ok;
}

void dynamodb_retry(struct dynamodb_task *task, enum dynamodb_setback setback, const char *cause) {
    slot_of(task)->retry_cause = cause;
    slot_of(task)->setback = setback;
}

/* ---- Slots ---- */

static void recount(struct run *run, struct slot *slot, struct backlog now) {
    run->backlog.bytes += now.bytes - slot->counted.bytes;
    run->backlog.write_units += now.write_units - slot->counted.write_units;
    slot->counted = now;
}

static void queue_up(struct run *run, struct slot *slot, double not_before) {
    recount(run, slot, (struct backlog){slot->parcel.exchange.body.size, slot->parcel.write_units});
    slot->parcel.not_before = not_before;
    TAILQ_INSERT_TAIL(&run->outbox, &slot->parcel, link);
}

static void end_task(struct run *run, struct slot *slot) {
    run->tasks--;
    recount(run, slot, (struct backlog){0});
    empty(&slot->parcel.exchange.body);
    *slot = (struct slot){.parcel.exchange = slot->parcel.exchange};
    TAILQ_INSERT_HEAD(&run->spare, &slot->parcel, link);
}

static void abandon_task(struct run *run, struct slot *slot) {
    if (run->work->abandon && slot->task.item)
        run->work->abandon(run->work->context, &slot->task);
    end_task(run, slot);
}

/* Twice the window between all runs, so that a request is always ready to take a free place. But
 * a write that is queued will be sent, so a low rate must not leave minutes of them waiting. */
static bool has_room(const struct run *run, double write_rate) {
    size_t runs = run->client->runs;
    if (write_rate > 0 && run->backlog.write_units > BACKLOG_SECONDS * write_rate / (double)runs)
        return false;
    size_t share = 2 * run->client->concurrency / runs + 1;
    if (run->work->width)
        share = size_min(share, run->work->width);
    return run->tasks < share && run->backlog.bytes < RUN_MAX_BYTES;
}

static bool start_tasks(struct run *run, rekey_error *error) {
    double write_rate = dynamodb_write_rate(run->client);
    while (has_room(run, write_rate)) {
        struct slot *slot = take_first(&run->spare);
        if (!slot && !(slot = calloc(1, sizeof *slot)))
            return FAIL_MEMORY(error);
        slot->parcel.inbox = &run->inbox;
        run->tasks++;
        if (!run->work->start(run->work->context, &slot->task, error)) {
            abandon_task(run, slot);
            return false;
        }
        if (!slot->has_request) {
            end_task(run, slot);
            break;
        }
        queue_up(run, slot, 0);
    }
    return true;
}

/* ---- Replies ---- */

static void name_request(const struct run *run, const struct slot *slot, rekey_error *error) {
    error_prefix(error, "%s on table %s at %s: ", slot->parcel.operation, run->client->table,
                 run->client->endpoint.parts.authority);
}

/* Queues the request again, or else fails with the cause that `error` holds. */
static bool back_off(struct run *run, struct slot *slot, struct account account,
                     rekey_error *error) {
    if (!slot->failures++)
        slot->failing_since = slot->parcel.sent_at;
    double now = clock_now(), patience = run->client->retry_seconds;
    double deadline = fmax(slot->failing_since, run->last_progress) + patience;
    account.retried = now < deadline;
    dispatcher_record(run->client->dispatcher, &slot->parcel, account);
    if (!account.retried) {
        name_request(run, slot, error);
        error_prefix(error, "gave up after %g second%s without progress: ", patience,
                     patience == 1 ? "" : "s");
        error->status = REKEY_TRY_LATER;
        return false;
    }
    double pause = pacing_back_off(slot->failures, erand48(run->chance));
    queue_up(run, slot, fmin(now + pause, deadline));
    return true;
}

static struct account cost_of(const struct dynamodb_message *message, const json_t *reply) {
    const json_t *consumed = json_object_get(reply, "ConsumedCapacity");
    const json_t *units = json_object_get(
        json_is_array(consumed) ? json_array_get(consumed, 0) : consumed, "CapacityUnits");
    if (!json_is_number(units))
        return (struct account){.read_units = message->read_units,
                                .write_units = message->write_units};
    return message->write_units > 0 ? (struct account){.write_units = json_number_value(units)}
                                    : (struct account){.read_units = json_number_value(units)};
}

static bool deliver(struct run *run, struct slot *slot, const struct dynamodb_reply *reply,
                    rekey_error *error) {
    struct account account = cost_of(&slot->message, reply->json);
    slot->has_request = false;
    slot->retry_cause = NULL;
    bool ok = run->work->reply(run->work->context, &slot->task, reply, error);
    if (ok && slot->retry_cause) {
        if (slot->setback == DYNAMODB_PARTLY_DONE)
            run->last_progress = clock_now();
        account.throttled = slot->setback != DYNAMODB_CONFLICT;
        error_set(error, REKEY_FAILED, "%s", slot->retry_cause);
        return back_off(run, slot, account, error);
    }
    dispatcher_record(run->client->dispatcher, &slot->parcel, account);
    if (!ok)
        return false;
    run->last_progress = clock_now();
    slot->failures = 0;
    if (slot->has_request)
        queue_up(run, slot, 0);
    else
        end_task(run, slot);
    return true;
}

static const char *tolerated_as(const struct dynamodb_message *message, const char *name) {
    for (size_t i = 0; i < COUNT_OF(message->tolerated); i++)
        if (message->tolerated[i] && strcmp(message->tolerated[i], name) == 0)
            return message->tolerated[i];
    return NULL;
}

static bool correct_clock(struct dynamodb *client, const struct parcel *parcel) {
    time_t server_time = parcel->exchange.reply.date;
    if (server_time < 0 || fabs(difftime(server_time, parcel->signed_at)) < SKEW_SECONDS)
        return false;
    dispatcher_set_time(client->dispatcher, server_time);
    return true;
}

/* Whether another attempt could go better, after mending what can be mended. */
static bool may_pass(struct run *run, const struct slot *slot, enum outcome outcome) {
    if (outcome == OUTCOME_BAD_SIGNATURE)
        return correct_clock(run->client, &slot->parcel);
    if (outcome == OUTCOME_EXPIRED_KEYS)
        return client_hasten_refresh(run->client, slot->parcel.sent_at);
    if (outcome == OUTCOME_NO_TABLE)
        return clock_now() < run->client->new_until;
    return outcome != OUTCOME_REFUSED;
}

static bool act_on(struct run *run, struct slot *slot, const struct verdict *verdict,
                   rekey_error *error) {
    struct http_reply *http = &slot->parcel.exchange.reply;
    slot->repeated |= http->sends > 1 || (http->sends && verdict->outcome == OUTCOME_UNKNOWN);
    struct dynamodb_reply reply = {verdict->json, tolerated_as(&slot->message, verdict->name),
                                   slot->repeated};
    if (verdict->outcome == OUTCOME_SUCCESS || reply.refusal) {
        empty(&http->body);
        return deliver(run, slot, &reply, error);
    }
    verdict_explain(verdict, http, slot->parcel.operation, error);
    if (may_pass(run, slot, verdict->outcome))
        return back_off(
            run, slot, (struct account){.throttled = verdict->outcome == OUTCOME_THROTTLED}, error);
    name_request(run, slot, error);
    return false;
}

/* ---- The loop ---- */

static bool check_stop(struct run *run, rekey_error *error) {
    if (run->work->outlasts_stop && stop_raised(run->client->stop)) {
        if (run->stopped_at == 0)
            run->stopped_at = clock_now();
        if (clock_now() < run->stopped_at + GRACE_SECONDS)
            return true;
    }
    return stop_check(run->client->stop, error);
}

static void post(struct run *run) {
    struct parcel *parcel;
    TAILQ_FOREACH(parcel, &run->outbox, link)
    run->away++;
    dispatcher_post(run->client->dispatcher, &run->outbox);
}

static void await_arrivals(struct run *run) {
    monitor_lock(&run->inbox.monitor);
    if (TAILQ_EMPTY(&run->inbox.returned))
        monitor_wait_for(&run->inbox.monitor, STOP_POLL_SECONDS);
    struct parcel *parcel;
    TAILQ_FOREACH(parcel, &run->inbox.returned, link)
    run->away--;
    TAILQ_CONCAT(&run->arrived, &run->inbox.returned, link);
    monitor_unlock(&run->inbox.monitor);
}

static bool judge_arrivals(struct run *run, rekey_error *error) {
    for (struct slot *slot; (slot = take_first(&run->arrived));) {
        struct verdict verdict = verdict_of(&slot->parcel.exchange.reply);
        bool ok = act_on(run, slot, &verdict, error);
        json_decref(verdict.json);
        if (!ok) {
            abandon_task(run, slot);
            return false;
        }
        if (!TAILQ_EMPTY(&run->arrived) && !check_stop(run, error))
            return false;
    }
    return true;
}

static bool keep_going(struct run *run, rekey_error *error) {
    while (start_tasks(run, error)) {
        if (!run->tasks)
            return true;
        if (!client_refresh_keys(run->client, error) || !check_stop(run, error))
            return false;
        post(run);
        await_arrivals(run);
        if (!judge_arrivals(run, error))
            return false;
    }
    return false;
}

static void wind_up(struct run *run) {
    if (run->away)
        dispatcher_recall(run->client->dispatcher, &run->inbox);
    while (run->away)
        await_arrivals(run);
    TAILQ_CONCAT(&run->arrived, &run->outbox, link);
    for (struct slot *slot; (slot = take_first(&run->arrived));)
        abandon_task(run, slot);
    for (struct parcel *parcel = TAILQ_FIRST(&run->spare), *next; parcel; parcel = next) {
        next = TAILQ_NEXT(parcel, link);
        http_exchange_free(&parcel->exchange);
        free(parcel);
    }
    pthread_cond_destroy(&run->inbox.monitor.changed);
    pthread_mutex_destroy(&run->inbox.monitor.mutex);
}

bool dynamodb_run(struct dynamodb *client, const struct dynamodb_work *work, rekey_error *error) {
    struct run run = {.client = client, .work = work, .inbox.monitor = MONITOR_INIT};
    TAILQ_INIT(&run.inbox.returned);
    TAILQ_INIT(&run.outbox);
    TAILQ_INIT(&run.arrived);
    TAILQ_INIT(&run.spare);
    /* Jitter has only to differ between runs, and the clock's low bits do. */
    uint64_t nanoseconds = (uint64_t)(clock_now() * 1e9);
    memcpy(run.chance, &nanoseconds, sizeof run.chance);

    /* The cause of a retry passes through the error, and must not stay in the caller's. */
    rekey_error failure;
    client->runs++;
    bool ok = keep_going(&run, &failure);
    wind_up(&run);
    client->runs--;
    if (!ok)
        *error = failure;
    return ok;
}
