/* A request to any service, and its reply. */
#pragma once

#include "aws/endpoint.h"
#include "aws/pacing.h"

struct aws_request {
    /* For messages, as in "PutItem on table ids". These three must last until the reply. */
    const char *operation;
    const char *subject;
    const struct endpoint *endpoint;

    const char *method; /* a literal */
    const char *path;   /* encoded; follows the endpoint's own. May be NULL */
    const char *query;  /* encoded, and sorted by name. May be NULL */
    struct {
        const char *name; /* in lower case */
        const char *value;
    } headers[8];      /* those without a value are left out */
    struct slice body; /* is not copied, and must last until the reply */

    enum lane lane;
    double units; /* what it is expected to cost */

    /* Names of errors that count as a reply. Any other is retried if it may pass, and otherwise
     * fails the work. Literals. */
    const char *tolerated[5];

    /* For a reply that is a user's data: its body is not parsed, and if it is a range that was cut
     * short, what came counts. The reply takes over this buffer's memory. */
    struct buffer *data;
};

struct aws_reply {
    struct http_reply *http; /* whose body may be taken, leaving an empty buffer */
    json_t *document;        /* as the service parsed it */
    const char *refusal;     /* NULL for success, else one of `tolerated` */
    bool repeated;           /* an earlier attempt may have taken effect */
};

/* Makes it the exchange's request. A lack of memory shows in the exchange's buffers. */
void request_write(const struct aws_request *request, struct http_exchange *exchange);
