#include "aws/session.h"

#include "aws/credentials/chain.h"

bool aws_session_open(struct aws_session *session, const struct aws_service *service,
                      const struct region *region, const struct runtime *runtime,
                      rekey_error *error) {
    struct aws_settings *settings = &session->settings;
    settings->runtime = *runtime;
    if (region)
        settings->region = *region;
    if (!profile_load(&settings->profile, error) ||
        (!region && !region_find(&settings->profile, &settings->region, error)) ||
        !endpoint_find(&settings->profile, service, &settings->region, &session->endpoint, error) ||
        !credentials_choose(settings, &session->source, error))
        return false;
    struct aws_client_options options = {.service = service,
                                         .settings = settings,
                                         .source = session->source,
                                         .terms.retry_seconds = runtime->limits.retry_seconds,
                                         .concurrency = runtime->limits.concurrency};
    return aws_client_open(&options, &session->client, error);
}

void aws_session_close(struct aws_session *session) {
    aws_client_close(session->client);
    credentials_source_free(session->source);
    profile_free(&session->settings.profile);
}
