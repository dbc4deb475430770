/* What the container and instance sources share: a local server that hands out keys. */
#pragma once

#include "aws/tasks.h"

struct agent {
    const char *name;
    bool is_optional; /* as in aws_client_options */
    struct endpoint endpoint;
    struct aws_client *client;
};

/* The caller has set all but the client. Close it after a failure too. */
MUST_USE bool agent_open(struct agent *agent, const struct credentials_source *source,
                         struct fetch_terms terms, rekey_error *error);
void agent_close(struct agent *agent);

/* As aws_call(), for a request that lacks its endpoint and subject. */
MUST_USE bool agent_ask(struct agent *agent, struct aws_request request, struct buffer *answer,
                        rekey_error *error);

MUST_USE bool agent_ask_for_keys(struct agent *agent, struct aws_request request,
                                 struct credentials *credentials, rekey_error *error);

/* Whether a container's keys may come from there: by https, or from this host or its agent. */
bool agent_url_allowed(const char *text, struct url *url);

/* The address of instance metadata. */
MUST_USE bool agent_find_instance(const struct profile *profile, struct url *url,
                                  rekey_error *error);
