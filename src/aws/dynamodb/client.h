/* A client for one DynamoDB table, on top of aws/tasks.h. Every call but dynamodb_close() is
 * thread-safe. Lost, damaged and throttled attempts are sent again unchanged, so the server may see
 * any request more than once. */
#pragma once

#include "aws/refusal.h"
#include "base/histogram.h"
#include "base/runtime.h"
#include "base/slice.h"

struct dynamodb;

struct dynamodb_usage {
    uint64_t requests; /* every attempt */
    uint64_t retries;
    uint64_t throttled;
    double read_units;
    double write_units;
    struct histogram latency;
};

/* `table` is a name, or an ARN, which then gives the region. What `runtime` points to is borrowed,
 * and it has its default limits filled in. Most callers go on to table_open(). */
MUST_USE bool dynamodb_open(const char *table, const struct runtime *runtime,
                            struct dynamodb **client, rekey_error *error);

/* Accepts NULL. */
void dynamodb_close(struct dynamodb *client);

const char *dynamodb_table(const struct dynamodb *client);
const char *dynamodb_region(const struct dynamodb *client);
const struct runtime *dynamodb_runtime(const struct dynamodb *client);

void dynamodb_usage(struct dynamodb *client, struct dynamodb_usage *usage);

/* The caps in force, in units a second; 0 for none. */
double dynamodb_read_rate(struct dynamodb *client);
double dynamodb_write_rate(struct dynamodb *client);

/* Takes the caps that the options do not give from this Table of a reply to DescribeTable, and
 * from a new one every few minutes. */
void dynamodb_follow_capacity(struct dynamodb *client, const json_t *description);

/* For a table that was only just created, which any request may still fail to find: for a while,
 * that is retried. */
void dynamodb_note_new_table(struct dynamodb *client);

/* ---- One request ---- */

#define CONDITION_FAILED "ConditionalCheckFailedException"
#define NOT_FOUND "ResourceNotFoundException"

struct dynamodb_message {
    const char *operation; /* such as "PutItem"; a literal */
    json_t *body;          /* always consumed; NULL is taken for a lack of memory */

    /* What it is expected to cost, in one or the other; with neither it is not paced. A
     * ConsumedCapacity in the reply corrects both the pace and the usage. */
    double read_units;
    double write_units;

    /* Errors, such as CONDITION_FAILED, that count as a reply. Any other is
     * retried if it may pass, and otherwise fails the call. */
    const char *tolerated[3];

    struct slice text; /* JSON to send in place of a `body`; it is copied */
};

struct dynamodb_reply {
    json_t *json;        /* an object */
    const char *refusal; /* NULL for success, else one of `tolerated` */
    bool repeated;       /* an earlier attempt may have taken effect */
    double units;        /* its ConsumedCapacity, or 0 */
};

/* DescribeTable, which tolerates NOT_FOUND. */
struct dynamodb_message dynamodb_describe(const struct dynamodb *client);

/* Sends one request and waits. On success the caller releases `reply->json`, unless `reply` is
 * NULL. */
MUST_USE bool dynamodb_call(struct dynamodb *client, struct dynamodb_message message,
                            struct dynamodb_reply *reply, rekey_error *error);

struct dynamodb_retries {
    /* Optional. Says why the request must be sent again, or NULL if this reply will do. */
    const char *(*pending)(const struct dynamodb_reply *reply);
    double retry_seconds; /* 0 for the usual */
    double grace_seconds; /* for cleaning up: how long to go on after the stop is raised */
};

/* The same, for a request that may have to wait for something. */
MUST_USE bool dynamodb_call_with(struct dynamodb *client, struct dynamodb_retries retries,
                                 struct dynamodb_message message, struct dynamodb_reply *reply,
                                 rekey_error *error);

/* ---- Many requests at once ---- */

/* A chain of requests, one after another, such as a put and then a read of the winner. */
struct dynamodb_task {
    void *item; /* these two are the caller's, and start as zero */
    size_t index;
};

/* The callbacks run on the thread that called dynamodb_run(), so they need no lock. They may block,
 * and may make calls of their own. Returning false fails the run. */
struct dynamodb_work {
    /* Called whenever there is room for another task. Starts one with dynamodb_send(), or else
     * does nothing; it is then asked again after the next reply. */
    bool (*start)(void *context, struct dynamodb_task *task, rekey_error *error);

    /* The task ends unless this calls dynamodb_send() or dynamodb_retry(). The reply is lent. */
    bool (*reply)(void *context, struct dynamodb_task *task, const struct dynamodb_reply *reply,
                  rekey_error *error);

    /* Optional. When the run fails, called for each task that has an `item` and has not ended,
     * including one whose callback failed. */
    void (*abandon)(void *context, struct dynamodb_task *task);

    void *context;

    /* The most tasks at once; 0 for this caller's share of the window. Large requests limit
     * themselves, but large replies need this to bound memory. */
    size_t width;
};

/* Returns once no task is left and `start` offers none. Fails with REKEY_TRY_LATER when retries
 * have gone on for retry_seconds with no progress in this run. */
MUST_USE bool dynamodb_run(struct dynamodb *client, const struct dynamodb_work *work,
                           rekey_error *error);

/* Gives the task its next request, which leaves when the callback returns. */
MUST_USE bool dynamodb_send(struct dynamodb_task *task, struct dynamodb_message message,
                            rekey_error *error);

/* For a reply that asks for another try, such as a cancelled transaction. After a back-off, sends
 * what this callback gave to dynamodb_send(), or else the same request. `cause` is a literal, for
 * the message if time runs out. */
void dynamodb_retry(struct dynamodb_task *task, enum retry_reason reason, const char *cause);
