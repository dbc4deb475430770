/* Sending requests, one or many at once, and retrying them. */
#pragma once

#include "aws/client.h"
#include "aws/refusal.h"
#include "aws/request.h"

/* A chain of requests, one after another, such as a put and then a read of the winner. */
struct aws_task;

/* The callbacks are called on the thread that called aws_perform(), so they need no lock. They may
 * block, while the requests in flight go on, and may make calls of their own. Returning false fails
 * the work. */
struct aws_work {
    /* Called whenever there is room for another task. Starts one with aws_send(), or else does
     * nothing; it is then asked again after the next reply. */
    bool (*start)(void *context, struct aws_task *task, rekey_error *error);

    /* In place of `start`, for work that is this one request. */
    const struct aws_request *request;

    /* The task ends unless this calls aws_send() or aws_retry(). The reply is lent. */
    bool (*reply)(void *context, struct aws_task *task, const struct aws_reply *reply,
                  rekey_error *error);

    /* Optional. When the work fails, called for each task that has not ended, including one whose
     * callback failed. */
    void (*abandon)(void *context, struct aws_task *task);

    /* Optional. Called before each wait, and so at least every STOP_POLL_SECONDS. */
    void (*poll)(void *context);

    void *context;
    size_t state_size; /* see aws_task_state() */

    /* The most tasks at once; 0 for this caller's share of the window. Large requests limit
     * themselves, but large replies need this to bound memory. */
    size_t width;

    double retry_seconds;         /* 0 for the client's */
    double grace_seconds;         /* for cleaning up: how long to go on after the stop is raised */
    const atomic_bool *cancelled; /* optional: another thread sets it to fail the work */
};

/* Returns once no task is left and `start` offers none. Fails with REKEY_TRY_LATER when retries
 * have gone on for retry_seconds with no progress in this work. */
MUST_USE bool aws_perform(struct aws_client *client, const struct aws_work *work,
                          rekey_error *error);

/* Sends one request, and sets `body` to that of its reply. The caller frees it. */
MUST_USE bool aws_call(struct aws_client *client, const struct aws_request *request,
                       struct buffer *body, rekey_error *error);

/* ---- For the callbacks ---- */

/* The caller's `state_size` bytes, which start as zero for each task. */
void *aws_task_state(struct aws_task *task);

/* An emptied buffer that belongs to the task, for the body of its next request. */
struct buffer *aws_task_buffer(struct aws_task *task);

/* Gives the task its next request, which leaves when the callback returns. */
MUST_USE bool aws_send(struct aws_task *task, const struct aws_request *request,
                       rekey_error *error);

/* For a reply that says what its request really cost. */
void aws_set_cost(struct aws_task *task, double units);

/* For a reply that asks for another try. After a back-off, sends what this callback gave to
 * aws_send(), or else the same request. `cause` is a literal, for the message if time runs out. */
void aws_retry(struct aws_task *task, enum retry_reason reason, const char *cause);
