#include "aws/credentials/agent.h"

#include <arpa/inet.h>
#include <strings.h>

bool agent_open(struct agent *agent, const struct credentials_source *source,
                struct fetch_terms terms, rekey_error *error) {
    static const struct aws_service plain_http = {0};
    struct aws_client_options options = {.service = &plain_http,
                                         .settings = source->settings,
                                         .terms = terms,
                                         .concurrency = 1,
                                         .is_local = true,
                                         .is_optional = agent->is_optional};
    return aws_client_open(&options, &agent->client, error);
}

void agent_close(struct agent *agent) {
    aws_client_close(agent->client);
}

bool agent_ask(struct agent *agent, struct aws_request request, struct buffer *answer,
               rekey_error *error) {
    request.subject = agent->name;
    request.endpoint = &agent->endpoint;
    return aws_call(agent->client, &request, answer, error);
}

bool agent_ask_for_keys(struct agent *agent, struct aws_request request,
                        struct credentials *credentials, rekey_error *error) {
    request.operation = "the request for keys";
    request.method = "GET";
    struct buffer answer;
    bool ok = agent_ask(agent, request, &answer, error) &&
              credentials_parse(buffer_slice(&answer), "Token", agent->name, credentials, error);
    buffer_free(&answer);
    return ok;
}

/* ---- Addresses ---- */

bool agent_url_allowed(const char *text, struct url *url) {
    static const char *const hosts[] = {"localhost", "[::1]", "169.254.170.2", "169.254.170.23",
                                        "[fd00:ec2::23]"};
    if (!url_parse(text, url))
        return false;
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        if (strcasecmp(url->host, hosts[i]) == 0)
            return true;
    struct in_addr address;
    return url->secure || (inet_pton(AF_INET, url->host, &address) == 1 &&
                           ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

bool agent_find_instance(const struct profile *profile, struct url *url, rekey_error *error) {
    const char *given = profile_setting(profile, "AWS_EC2_METADATA_SERVICE_ENDPOINT",
                                        "ec2_metadata_service_endpoint");
    const char *mode = profile_setting(profile, "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE",
                                       "ec2_metadata_service_endpoint_mode");
    bool ipv6 = mode && strcasecmp(mode, "IPv6") == 0;
    if (mode && !ipv6 && strcasecmp(mode, "IPv4") != 0)
        return FAIL(error, "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE must be IPv4 or IPv6");
    const char *usual = ipv6 ? "http://[fd00:ec2::254]" : "http://169.254.169.254";
    return url_parse(given ? given : usual, url) ||
           FAIL(error, "AWS_EC2_METADATA_SERVICE_ENDPOINT is no http:// or https:// address");
}
