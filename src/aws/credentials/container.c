/* Keys from a container's agent (ECS, EKS Pod Identity). */
#include "aws/credentials/agent.h"

#include "base/files.h"

static bool find_agent(struct url *url, rekey_error *error) {
    const char *relative = environment("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    struct path address;
    return path_format(&address, error, "%s%s", relative ? "http://169.254.170.2" : "",
                       relative ? relative : environment("AWS_CONTAINER_CREDENTIALS_FULL_URI")) &&
           (agent_url_allowed(address.text, url) ||
            FAIL(error,
                 "AWS_CONTAINER_CREDENTIALS_%s_URI must lead to an https address, to loopback, or "
                 "to the ECS or EKS agent",
                 relative ? "RELATIVE" : "FULL"));
}

static bool read_authorization(struct buffer *token, rekey_error *error) {
    const char *path = environment("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    if (path)
        return token_read(path, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", token, error);
    const char *value = environment("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    buffer_append_slice(token, slice_of(value ? value : ""));
    return token_trim(token, "AWS_CONTAINER_AUTHORIZATION_TOKEN", error);
}

bool credentials_from_container(const struct credentials_source *source, struct fetch_terms terms,
                                struct credentials *credentials, rekey_error *error) {
    struct agent agent = {.name = "the container's credentials endpoint"};
    struct buffer token = {0};
    bool ok = find_agent(&agent.endpoint.url, error) && read_authorization(&token, error) &&
              agent_open(&agent, source, terms, error);
    struct aws_request request = {
        .query = agent.endpoint.url.query,
        .headers = {{"authorization", token.size ? buffer_string(&token) : NULL}}};
    ok = ok && agent_ask_for_keys(&agent, request, credentials, error);
    agent_close(&agent);
    buffer_free(&token);
    return ok;
}
