/* Web addresses. */
#pragma once

#include "base/buffer.h"

/* The path and the query are percent-encoded, as they are sent. */
struct url {
    bool secure;
    char host[256];
    char authority[272]; /* with the port, if one was given */
    char path[1024];
    char query[2048];
};

/* Accepts http and https only. */
MUST_USE bool url_parse(const char *text, struct url *url);

/* Percent-encodes all but letters, digits, "-._~" and the characters of `kept`. */
void url_append_encoded(struct buffer *url, struct slice text, const char *kept);

/* As in a form, where + is a space. */
void url_append_decoded(struct buffer *text, struct slice encoded);

/* Adds name=value to a query or a form, unless the value is NULL. */
void url_append_field(struct buffer *fields, const char *name, const char *value);
