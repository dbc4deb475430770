/* All that the client has to know of one AWS service. */
#pragma once

#include "aws/transport.h"

#include <jansson.h>

enum verdict_kind {
    VERDICT_SUCCESS,
    VERDICT_REFUSED, /* trying again would change nothing */
    VERDICT_LOST,    /* or damaged: it may have taken effect */
    VERDICT_BUSY,    /* it met another write */
    VERDICT_THROTTLED,
    VERDICT_NOT_FOUND,     /* which may pass for something that was only just created */
    VERDICT_BAD_SIGNATURE, /* a wrong secret, or a wrong clock */
    VERDICT_EXPIRED_KEYS
};

struct known_error {
    const char *name;
    enum verdict_kind kind;
    const char *advice; /* or NULL */
};

/* What a whole HTTP reply holds. */
struct parsed_reply {
    json_t *document;    /* from JSON or XML; NULL if there is none to trust */
    const char *damage;  /* a literal that says why the reply cannot be believed, or NULL */
    char error_name[64]; /* empty unless it names an error */
    const char *message; /* that goes with the name; lent from the document */
};

struct aws_service {
    const char *name;              /* as in host names, signatures and the config file */
    const char *title;             /* for messages */
    const char *endpoint_variable; /* such as AWS_ENDPOINT_URL_STS */

    /* As S3 does: bodies are large, and a path is a name that is signed just as it is sent. */
    bool holds_objects;

    /* Optional. `parsed` starts as zero. */
    void (*parse)(const struct http_reply *reply, struct parsed_reply *parsed);

    /* Optional. Beside those of every service; ends with one that has no name. */
    const struct known_error *errors;

    /* Optional. Says what to allow, given the service's reason for denying access. */
    void (*advise_on_denial)(const char *operation, struct slice reason, rekey_error *advice);
};
