/* The one client that a run has for all buckets. It connects at its first call, and learns each
 * bucket's region from S3. Thread-safe. */
#pragma once

#include "aws/refusal.h"
#include "aws/request.h"
#include "aws/s3/address.h"
#include "aws/session.h"

#define NOT_S3 "the reply is not S3's (check the endpoint)"

/* Set the mutex, and start the rest from zeros. */
struct s3_client {
    pthread_mutex_t mutex; /* over the next four */
    struct aws_session session;
    rekey_error failure;      /* to connect */
    json_t *regions;          /* of the buckets that are not in the session's */
    struct upload *published; /* a list of the outputs that are still open */

    atomic_bool gave_up;      /* on the last call, so the next ones do not wait as long */
    atomic_size_t held_bytes; /* of all uploads, in memory */
};

void s3_client_close(struct s3_client *client);

/* What calls are made for. All is borrowed. */
struct s3_target {
    const struct runtime *runtime;
    const char *url;
    const atomic_bool *cancelled; /* may be NULL */
    bool outlasts_stop;           /* it is tried for a few seconds even after a signal */
};

struct s3_reply {
    struct http_reply http;
    const char *refusal; /* as in an aws_reply */
    json_t *document;
    const json_t *result;
};

/* Fills in the request's subject, endpoint and path, and the last of its `tolerated`. `result` is
 * the element that an XML reply must have, or NULL. Free the reply even after a failure. */
MUST_USE bool s3_call(struct s3_target target, struct aws_request request, const char *result,
                      struct s3_reply *reply, rekey_error *error);

void s3_reply_free(struct s3_reply *reply);
