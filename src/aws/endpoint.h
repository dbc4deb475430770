/* Where requests go. */
#pragma once

#include "aws/profile.h"
#include "base/files.h"

struct url {
    bool secure;
    char host[256];
    char authority[272]; /* with the port, if one was given */
    char path[512];
};

/* Accepts http and https only. */
MUST_USE bool url_parse(const char *text, struct url *url);

struct endpoint {
    char region[64];
    struct url parts;
    char url[800];
    struct path ca_bundle; /* empty for the system's */
};

MUST_USE bool endpoint_find(const struct profile *profile, struct endpoint *endpoint,
                            rekey_error *error);
