/* AWS keys, from the first source that the AWS tools would use. */
#pragma once

#include "aws/profile.h"
#include "base/slice.h"
#include "base/stop.h"

#include <time.h>

/* All printable ASCII, so they are safe in a header. */
struct credentials {
    char key_id[256];
    char secret[256];
    char token[16 * KIB]; /* empty if there is none */
    time_t expiry;        /* 0 for keys that are never fetched again */
};

struct credentials_source;

typedef bool credentials_fetcher(const struct credentials_source *source,
                                 struct credentials *credentials, rekey_error *error);

/* Chosen once, so that a refresh cannot arrive at another identity. */
struct credentials_source {
    credentials_fetcher *fetch;
    const struct profile *profile;
    const struct stop *stop;
};

/* Sets `source->fetch`. Fails if the source that is asked for is one that rekey lacks. */
MUST_USE bool credentials_choose(struct credentials_source *source, rekey_error *error);

/* How long keys may be used before they are fetched again. */
double credentials_refresh_delay(const struct credentials *credentials, time_t now);

/* ---- For the sources ---- */

#define NO_CREDENTIALS \
    "found no AWS credentials (set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY)"

credentials_fetcher credentials_from_process, credentials_from_container, credentials_from_instance;

/* Reads the JSON that `origin` gave, in which the session token is named `token_name`. */
MUST_USE bool credentials_parse(struct slice text, const char *token_name, const char *origin,
                                struct credentials *credentials, rekey_error *error);

/* Whether keys may be fetched from there: by https, or from this host or its container agent. */
bool credentials_url_allowed(const char *url);

/* Whether `text` is printable ASCII, and so cannot end a header and begin another. */
bool fits_in_header(struct slice text);
