/* What an HTTP reply means. */
#pragma once

#include "aws/transport.h"

#include <jansson.h>

enum outcome {
    OUTCOME_SUCCESS,
    OUTCOME_REFUSED, /* trying again would change nothing */
    OUTCOME_UNKNOWN, /* lost or damaged: it may have taken effect */
    OUTCOME_BUSY,    /* it met another write */
    OUTCOME_THROTTLED,
    OUTCOME_NO_TABLE,
    OUTCOME_BAD_SIGNATURE, /* a wrong secret, or a wrong clock */
    OUTCOME_EXPIRED_KEYS
};

struct verdict {
    enum outcome outcome;
    json_t *json;  /* the caller's to release; an object, or NULL if there is none to trust */
    char name[64]; /* DynamoDB's name for the error, or empty */
};

struct verdict verdict_of(const struct http_reply *reply);

/* Says what went wrong with `operation`, and what to try. */
void verdict_explain(const struct verdict *verdict, const struct http_reply *reply,
                     const char *operation, rekey_error *error);
