/* The Security Token Service, which gives the keys of a role. */
#pragma once

#include "aws/credentials/source.h"

extern const struct aws_service STS_SERVICE;

/* What is NULL is left out, but for the session's name, which is made up. */
struct sts_request {
    const char *action;
    const char *role_arn, *session_name, *external_id, *duration_seconds, *web_identity_token;
};

/* Signed with the keys of `source->base`, if there is one. */
MUST_USE bool sts_assume(const struct credentials_source *source, struct fetch_terms terms,
                         const struct sts_request *request, struct credentials *credentials,
                         rekey_error *error);

/* Reads the reply to a successful `action`. */
MUST_USE bool sts_read_keys(struct slice reply, const char *action, struct credentials *credentials,
                            rekey_error *error);
