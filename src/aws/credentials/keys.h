/* AWS keys, and reading them from what their sources give. */
#pragma once

#include "base/buffer.h"

#include <time.h>

/* All printable ASCII, so they are safe in a header. */
struct credentials {
    char key_id[256];
    char secret[256];
    char token[16 * KIB]; /* empty if there is none */
    time_t expiry;        /* 0 for keys that are never fetched again */
};

/* Each may be NULL or empty. */
struct credentials_text {
    const char *key_id, *secret, *token, *expiry;
};

/* `origin` is for messages. */
MUST_USE bool credentials_set(struct credentials *credentials, struct credentials_text text,
                              const char *origin, rekey_error *error);

/* Reads the JSON that `origin` gave, in which the session token is named `token_name`. */
MUST_USE bool credentials_parse(struct slice text, const char *token_name, const char *origin,
                                struct credentials *credentials, rekey_error *error);

/* How long to wait before the next fetch, after one that has or has not `worked`. */
double credentials_refresh_delay(time_t expiry, time_t now, bool worked);

/* Whether `text` is printable ASCII, and so cannot end a header and begin another. */
bool fits_in_header(struct slice text);

/* Takes off the line end. Fails if what is left could not stand in a header. */
MUST_USE bool token_trim(struct buffer *token, const char *what, rekey_error *error);

/* Reads and trims a token. Do so for each fetch, because such files are rotated. */
MUST_USE bool token_read(const char *path, const char *what, struct buffer *token,
                         rekey_error *error);
