/* Keys from EC2 instance metadata (IMDSv2). */
#include "aws/credentials/agent.h"

#include "base/files.h"

#define ROLES "/latest/meta-data/iam/security-credentials/"

static bool ask_for_token(struct agent *agent, struct buffer *token, rekey_error *error) {
    struct aws_request request = {.operation = "the request for a token",
                                  .method = "PUT",
                                  .path = "/latest/api/token",
                                  .headers = {{"x-aws-ec2-metadata-token-ttl-seconds", "21600"}}};
    if (agent_ask(agent, request, token, error))
        return token_trim(token, "the instance's metadata token", error);
    /* Of all the answers, only this one is sent with the instance's hop limit. */
    if (agent->client->timed_out) {
        rekey_error cause = *error;
        error_set(error, cause.status,
                  "%s (in a container on EC2, set the instance's HttpPutResponseHopLimit to 2)",
                  cause.message);
    }
    return false;
}

static bool ask_for_keys(struct agent *agent, const char *token, struct credentials *credentials,
                         rekey_error *error) {
    struct aws_request request = {.operation = "the request for a role",
                                  .method = "GET",
                                  .path = ROLES,
                                  .headers = {{"x-aws-ec2-metadata-token", token}}};
    struct buffer role;
    struct path path;
    bool ok = agent_ask(agent, request, &role, error) &&
              token_trim(&role, "the instance's role name", error) &&
              path_format(&path, error, ROLES "%s", buffer_string(&role));
    buffer_free(&role);
    request.path = path.text;
    return ok && agent_ask_for_keys(agent, request, credentials, error);
}

bool credentials_from_instance(const struct credentials_source *source, struct fetch_terms terms,
                               struct credentials *credentials, rekey_error *error) {
    struct agent agent = {.name = "the instance metadata service", .is_optional = true};
    if (!agent_find_instance(&source->settings->profile, &agent.endpoint.url, error))
        return false;
    struct buffer token = {0};
    bool ok = agent_open(&agent, source, terms, error) && ask_for_token(&agent, &token, error) &&
              ask_for_keys(&agent, buffer_string(&token), credentials, error);
    agent_close(&agent);
    buffer_free(&token);
    /* This is the last resort, so the likely cause is that nothing was set up. */
    if (!ok && error->status == REKEY_FAILED && !terms.worked_before)
        error_prefix(error, NO_CREDENTIALS "; ");
    return ok;
}
