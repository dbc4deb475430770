/* Finds the region, endpoint and credentials for a service as the AWS tools do, and opens a client
 * with them. Each service's own client starts here. */
#pragma once

#include "aws/client.h"

struct aws_session {
    struct aws_settings settings;
    struct endpoint endpoint;
    struct credentials_source *source;
    struct aws_client *client;
};

/* `session` starts as zero and must not move; close it after a failure too. `region` is NULL for
 * the one that the settings give. `runtime` has its default limits filled in. */
MUST_USE bool aws_session_open(struct aws_session *session, const struct aws_service *service,
                               const struct region *region, const struct runtime *runtime,
                               rekey_error *error);

void aws_session_close(struct aws_session *session);
