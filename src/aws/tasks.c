/* A group keeps one caller's tasks going. Each task is with the dispatcher, or in the outbox on its
 * way there, or back and waiting to be judged, or spare. The retry policy is all here. */
#include "aws/tasks.h"

#include "aws/verdict.h"
#include "base/clock.h"

#include <math.h>
#include <stdlib.h>

#define BACKLOG_MAX_BYTES (16 * MIB) /* of requests, past which no task starts */
#define BACKLOG_MAX_SECONDS 1        /* of requests at a capped rate, likewise */
#define KEPT_MAX_BYTES (64 * KIB)    /* a larger buffer is not kept for the next request */
#define SKEW_SECONDS 120  /* a clock that is closer than this is not why a signature failed */
#define ABSENCE_SECONDS 2 /* for which a host that has never been there is tried */

/* What tasks have asked for, and not yet had a reply to. */
struct backlog {
    size_t bytes;
    double units[LANE_COUNT];
};

struct aws_task {
    struct transfer transfer; /* first, so that it leads back to the task */
    struct group *group;
    struct buffer body;
    struct backlog counted; /* its part of the group's */

    /* Of its request. */
    const char *operation, *subject;
    const char *tolerated[COUNT_OF((struct aws_request){0}.tolerated)];
    bool wants_data;
    bool repeated;
    unsigned failures; /* in a row */
    double failing_since;

    /* What the last callback asked for. */
    bool has_request;
    const char *retry_cause;
    enum retry_reason reason;
    double cost;

    max_align_t state[];
};

struct group {
    struct aws_client *client;
    const struct aws_work *work;
    struct inbox inbox;
    struct transfers outbox, arrived, spare;
    size_t tasks;
    bool started; /* any */
    size_t away;  /* with the dispatcher or in the inbox */
    struct backlog backlog;
    double last_progress;
    double stopped_at;
    unsigned short chance[3];
};

static struct aws_task *take_first(struct transfers *transfers) {
    struct transfer *transfer = TAILQ_FIRST(transfers);
    if (transfer)
        TAILQ_REMOVE(transfers, transfer, link);
    return (struct aws_task *)transfer;
}

static void empty(struct buffer *buffer) {
    if (buffer->capacity > KEPT_MAX_BYTES)
        buffer_free(buffer);
    buffer_clear(buffer);
}

/* ---- For the callbacks ---- */

void *aws_task_state(struct aws_task *task) {
    return task->state;
}

struct buffer *aws_task_buffer(struct aws_task *task) {
    empty(&task->body);
    return &task->body;
}

bool aws_send(struct aws_task *task, const struct aws_request *request, rekey_error *error) {
    struct transfer *transfer = &task->transfer;
    request_write(request, &transfer->exchange);
    transfer->endpoint = request->endpoint;
    transfer->lane = request->lane;
    transfer->units = request->units;
    task->operation = request->operation;
    task->subject = request->subject;
    memcpy(task->tolerated, request->tolerated, sizeof task->tolerated);
    task->wants_data = request->data;
    if (request->data) {
        buffer_free(&transfer->exchange.reply.body);
        transfer->exchange.reply.body = *request->data;
        *request->data = (struct buffer){0};
    }
    task->has_request = true;
    task->repeated = false;
    return dispatcher_prepare(task->group->client->dispatcher, transfer) || FAIL_MEMORY(error);
}

void aws_set_cost(struct aws_task *task, double units) {
    task->cost = units;
}

void aws_retry(struct aws_task *task, enum retry_reason reason, const char *cause) {
    task->retry_cause = cause;
    task->reason = reason;
}

/* ---- Starting and ending tasks ---- */

static void recount(struct group *group, struct aws_task *task, struct backlog now) {
    group->backlog.bytes += now.bytes - task->counted.bytes;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        group->backlog.units[lane] += now.units[lane] - task->counted.units[lane];
    task->counted = now;
}

static void queue_up(struct group *group, struct aws_task *task, double not_before) {
    struct backlog backlog = {.bytes = task->transfer.exchange.body.size};
    backlog.units[task->transfer.lane] = task->transfer.units;
    recount(group, task, backlog);
    task->transfer.not_before = not_before;
    TAILQ_INSERT_TAIL(&group->outbox, &task->transfer, link);
}

static void end_task(struct group *group, struct aws_task *task) {
    group->tasks--;
    recount(group, task, (struct backlog){0});
    empty(&task->body);
    *task = (struct aws_task){.transfer.exchange = task->transfer.exchange, .body = task->body};
    memset(task->state, 0, group->work->state_size);
    TAILQ_INSERT_HEAD(&group->spare, &task->transfer, link);
}

static void abandon_task(struct group *group, struct aws_task *task) {
    if (group->work->abandon)
        group->work->abandon(group->work->context, task);
    end_task(group, task);
}

/* Twice the window between all groups, so that a request is always ready to take a free place. But
 * a request that is queued will be sent, so a low rate must not leave minutes of them waiting. */
static bool has_room(const struct group *group, const double rates[LANE_COUNT]) {
    size_t groups = group->client->groups;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        if (rates[lane] > 0 &&
            group->backlog.units[lane] > BACKLOG_MAX_SECONDS * rates[lane] / (double)groups)
            return false;
    size_t share = 2 * group->client->options.concurrency / groups + 1;
    if (group->work->width)
        share = size_min(share, group->work->width);
    return group->tasks < share && group->backlog.bytes < BACKLOG_MAX_BYTES;
}

static bool start_tasks(struct group *group, rekey_error *error) {
    struct dispatcher *dispatcher = group->client->dispatcher;
    const double rates[LANE_COUNT] = {[LANE_READ] = dispatcher_meter(dispatcher, LANE_READ).rate,
                                      [LANE_WRITE] = dispatcher_meter(dispatcher, LANE_WRITE).rate};
    const struct aws_work *work = group->work;
    while (work->start ? has_room(group, rates) : !group->started) {
        struct aws_task *task = take_first(&group->spare);
        if (!task && !(task = calloc(1, sizeof *task + work->state_size)))
            return FAIL_MEMORY(error);
        task->group = group;
        task->transfer.inbox = &group->inbox;
        group->tasks++;
        group->started = true;
        if (!(work->start ? work->start(work->context, task, error)
                          : aws_send(task, work->request, error))) {
            abandon_task(group, task);
            return false;
        }
        if (!task->has_request) {
            end_task(group, task);
            break;
        }
        queue_up(group, task, 0);
    }
    return true;
}

/* ---- Replies ---- */

static struct attempt attempt_of(const struct aws_task *task) {
    return (struct attempt){.sent_at = task->transfer.sent_at, .lane = task->transfer.lane};
}

static void name_request(const struct aws_task *task, rekey_error *error) {
    error_prefix(error, "%s on %s at %s: ", task->operation, task->subject,
                 task->transfer.endpoint->url.authority);
}

/* Queues the request again, or else fails with the cause that `error` holds. If the host seems
 * `absent`, it is more likely a mistake than an outage. */
static bool back_off(struct group *group, struct aws_task *task, struct attempt attempt,
                     bool absent, rekey_error *error) {
    const double longest_silence = 60; /* an attempt that lasted longer was moving bytes */
    if (!task->failures++)
        task->failing_since = fmax(attempt.sent_at, clock_now() - longest_silence);
    double limit = group->work->retry_seconds > 0 ? group->work->retry_seconds
                                                  : group->client->options.terms.retry_seconds;
    if (absent)
        limit = fmin(limit, ABSENCE_SECONDS);
    double now = clock_now(), deadline = fmax(task->failing_since, group->last_progress) + limit;
    attempt.retried = now < deadline;
    dispatcher_record(group->client->dispatcher, attempt);
    if (attempt.retried) {
        double pause = back_off_seconds(task->failures, erand48(group->chance));
        queue_up(group, task, fmin(now + pause, deadline));
        return true;
    }
    name_request(task, error);
    if (!absent) {
        error_prefix(error, "gave up after %g second%s without progress: ", limit,
                     limit == 1 ? "" : "s");
        error->status = REKEY_TRY_LATER;
    }
    return false;
}

static bool deliver(struct group *group, struct aws_task *task, const struct aws_reply *reply,
                    rekey_error *error) {
    struct attempt attempt = attempt_of(task);
    double expected = task->cost = task->transfer.units;
    task->has_request = false;
    task->retry_cause = NULL;
    bool ok = group->work->reply(group->work->context, task, reply, error);
    empty(&reply->http->body);
    attempt.units = task->cost;
    attempt.extra_units = task->cost - expected;
    if (ok && task->retry_cause) {
        if (task->reason == RETRY_PARTLY_DONE)
            group->last_progress = clock_now();
        attempt.throttled = task->reason != RETRY_CONFLICT;
        error_set(error, REKEY_FAILED, "%s", task->retry_cause);
        return back_off(group, task, attempt, false, error);
    }
    dispatcher_record(group->client->dispatcher, attempt);
    if (!ok)
        return false;
    group->last_progress = clock_now();
    task->failures = 0;
    if (task->has_request)
        queue_up(group, task, 0);
    else
        end_task(group, task);
    return true;
}

static const char *tolerated_as(const struct aws_task *task, const char *name) {
    for (size_t i = 0; i < COUNT_OF(task->tolerated); i++)
        if (task->tolerated[i] && strcmp(task->tolerated[i], name) == 0)
            return task->tolerated[i];
    return NULL;
}

static bool correct_clock(struct aws_client *client, const struct transfer *transfer) {
    const char *date = http_reply_header(&transfer->exchange.reply, "date");
    time_t server_time = date ? curl_getdate(date, NULL) : -1;
    if (server_time < 0 || fabs(difftime(server_time, transfer->signed_at)) < SKEW_SECONDS)
        return false;
    dispatcher_set_time(client->dispatcher, server_time);
    return true;
}

/* Whether another attempt could go better, after mending what can be mended. */
static bool may_pass(struct aws_client *client, const struct aws_task *task,
                     enum verdict_kind kind) {
    if (kind == VERDICT_BAD_SIGNATURE)
        return correct_clock(client, &task->transfer);
    if (kind == VERDICT_EXPIRED_KEYS)
        return aws_client_hasten_refresh(client, task->transfer.sent_at);
    if (kind == VERDICT_NOT_FOUND)
        return clock_now() < client->new_until;
    return kind != VERDICT_REFUSED;
}

static bool act_on(struct group *group, struct aws_task *task, const struct verdict *verdict,
                   rekey_error *error) {
    struct aws_client *client = group->client;
    struct http_reply *http = &task->transfer.exchange.reply;
    if (!http_is_unresolved(http))
        client->resolved = true;
    if (http->status)
        client->answered = true;
    client->timed_out = http->sends && http->failure == CURLE_OPERATION_TIMEDOUT;
    task->repeated |= http->sends > 1 || (http->sends && verdict->kind == VERDICT_LOST);
    struct aws_reply reply = {http, verdict->parsed.document,
                              tolerated_as(task, verdict->parsed.error_name), task->repeated};
    if (verdict->kind == VERDICT_SUCCESS || reply.refusal)
        return deliver(group, task, &reply, error);

    verdict_explain(client->options.service, verdict, http, task->operation, error);
    if (!may_pass(client, task, verdict->kind)) {
        name_request(task, error);
        return false;
    }
    struct attempt attempt = attempt_of(task);
    attempt.throttled = verdict->kind == VERDICT_THROTTLED;
    bool absent = !client->resolved || (client->options.is_optional && !client->answered);
    return back_off(group, task, attempt, absent, error);
}

/* ---- The loop ---- */

static bool check_stop(struct group *group, rekey_error *error) {
    const struct stop *stop = group->client->options.settings->runtime.stop;
    if (group->work->cancelled && *group->work->cancelled)
        return FAIL(error, "the request was cancelled");
    if (!stop_raised(stop))
        return true;
    if (group->stopped_at == 0)
        group->stopped_at = clock_now();
    return clock_now() < group->stopped_at + group->work->grace_seconds || stop_check(stop, error);
}

static size_t count_of(const struct transfers *transfers) {
    size_t count = 0;
    for (const struct transfer *at = TAILQ_FIRST(transfers); at; at = TAILQ_NEXT(at, link))
        count++;
    return count;
}

static void await_arrivals(struct group *group) {
    monitor_lock(&group->inbox.monitor);
    if (TAILQ_EMPTY(&group->inbox.returned))
        monitor_wait_for(&group->inbox.monitor, STOP_POLL_SECONDS);
    group->away -= count_of(&group->inbox.returned);
    TAILQ_CONCAT(&group->arrived, &group->inbox.returned, link);
    monitor_unlock(&group->inbox.monitor);
}

static struct verdict judge(const struct group *group, const struct aws_task *task) {
    const struct http_reply *reply = &task->transfer.exchange.reply;
    bool is_cut_range =
        reply->status == 206 && reply->body.size && reply->failure != CURLE_OUT_OF_MEMORY;
    return task->wants_data && (is_cut_range || (!reply->failure && http_is_success(reply)))
               ? (struct verdict){.kind = VERDICT_SUCCESS}
               : verdict_of(group->client->options.service, reply);
}

static bool judge_arrivals(struct group *group, rekey_error *error) {
    for (struct aws_task *task; (task = take_first(&group->arrived));) {
        struct verdict verdict = judge(group, task);
        bool ok = act_on(group, task, &verdict, error);
        json_decref(verdict.parsed.document);
        if (!ok) {
            abandon_task(group, task);
            return false;
        }
        if (!TAILQ_EMPTY(&group->arrived) && !check_stop(group, error))
            return false;
    }
    return true;
}

static bool keep_going(struct group *group, rekey_error *error) {
    while (start_tasks(group, error)) {
        if (!group->tasks)
            return true;
        if (!aws_client_refresh_keys(group->client, error) || !check_stop(group, error))
            return false;
        group->away += count_of(&group->outbox);
        dispatcher_post(group->client->dispatcher, &group->outbox);
        if (group->work->poll)
            group->work->poll(group->work->context);
        await_arrivals(group);
        if (!judge_arrivals(group, error))
            return false;
    }
    return false;
}

static void wind_up(struct group *group) {
    if (group->away)
        dispatcher_recall(group->client->dispatcher, &group->inbox);
    while (group->away)
        await_arrivals(group);
    TAILQ_CONCAT(&group->arrived, &group->outbox, link);
    for (struct aws_task *task; (task = take_first(&group->arrived));)
        abandon_task(group, task);
    for (struct transfer *spare = TAILQ_FIRST(&group->spare), *next; spare; spare = next) {
        next = TAILQ_NEXT(spare, link);
        http_exchange_free(&spare->exchange);
        buffer_free(&((struct aws_task *)spare)->body);
        free(spare);
    }
    pthread_cond_destroy(&group->inbox.monitor.changed);
    pthread_mutex_destroy(&group->inbox.monitor.mutex);
}

bool aws_perform(struct aws_client *client, const struct aws_work *work, rekey_error *error) {
    struct group group = {.client = client, .work = work, .inbox.monitor = MONITOR_INIT};
    TAILQ_INIT(&group.inbox.returned);
    TAILQ_INIT(&group.outbox);
    TAILQ_INIT(&group.arrived);
    TAILQ_INIT(&group.spare);
    /* Jitter has only to differ between groups, and the clock's low bits do. */
    uint64_t nanoseconds = (uint64_t)(clock_now() * 1e9);
    memcpy(group.chance, &nanoseconds, sizeof group.chance);

    /* The cause of a retry passes through the error, and must not stay in the caller's. */
    rekey_error failure;
    client->groups++;
    bool ok = keep_going(&group, &failure);
    wind_up(&group);
    client->groups--;
    if (!ok)
        *error = failure;
    return ok;
}

/* ---- One request ---- */

static bool take_body(void *body, struct aws_task *task, const struct aws_reply *reply,
                      rekey_error *error) {
    (void)task, (void)error;
    *(struct buffer *)body = reply->http->body;
    reply->http->body = (struct buffer){0};
    return true;
}

bool aws_call(struct aws_client *client, const struct aws_request *request, struct buffer *body,
              rekey_error *error) {
    *body = (struct buffer){0};
    struct aws_work work = {.request = request, .reply = take_body, .context = body};
    return aws_perform(client, &work, error);
}
