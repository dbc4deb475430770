/* Keys from a container agent (ECS, EKS Pod Identity) or from EC2 instance metadata (IMDSv2). */
#include "aws/credentials.h"

#include "aws/endpoint.h"
#include "aws/transport.h"
#include "base/clock.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

enum {
    ATTEMPTS = 3
};

struct agent {
    const char *name;
    const struct stop *stop;
    struct transport *transport;
    struct http_exchange exchange;
};

static bool agent_open(struct agent *agent, rekey_error *error) {
    struct transport_options options = {.connections = 1,
                                        .connect_seconds = 1,
                                        .total_seconds = 5,
                                        .no_proxy = true,
                                        .quick_exit = agent->stop != NULL};
    return transport_open(&options, &agent->transport, error);
}

static void agent_close(struct agent *agent) {
    transport_close(agent->transport);
    http_exchange_free(&agent->exchange);
}

static bool ask_once(struct agent *agent, rekey_error *error) {
    if (!transport_start(agent->transport, &agent->exchange))
        return FAIL_MEMORY(error);
    while (!transport_take_ended(agent->transport)) {
        if (!stop_check(agent->stop, error)) {
            transport_cancel(agent->transport, &agent->exchange);
            return false;
        }
        transport_step(agent->transport, STOP_POLL_SECONDS);
    }
    const struct http_reply *reply = &agent->exchange.reply;
    if (reply->failure)
        return FAIL_AS(error, REKEY_TRY_LATER, "cannot reach %s: %s", agent->name, reply->problem);
    bool may_pass = reply->status == 429 || reply->status >= 500;
    return reply->status == 200 || FAIL_AS(error, may_pass ? REKEY_TRY_LATER : REKEY_FAILED,
                                           "%s answered with HTTP %ld", agent->name, reply->status);
}

/* The answer is in agent->exchange.reply.body. */
static bool ask(struct agent *agent, const char *method, const char *base, const char *path,
                rekey_error *error) {
    struct path url;
    if (!path_format(&url, error, "%s%s", base, path))
        return false;
    agent->exchange.method = method;
    agent->exchange.url = url.text;
    bool ok = ask_once(agent, error);
    for (int attempt = 1; !ok && attempt < ATTEMPTS && error->status == REKEY_TRY_LATER;
         attempt++) {
        clock_sleep(0.1);
        ok = ask_once(agent, error);
    }
    agent->exchange.url = NULL;
    return ok;
}

static bool ask_for_keys(struct agent *agent, const char *base, const char *path,
                         struct credentials *credentials, rekey_error *error) {
    return ask(agent, "GET", base, path, error) &&
           credentials_parse(buffer_slice(&agent->exchange.reply.body), "Token", agent->name,
                             credentials, error);
}

/* The text without its line end. Fails if what is left could not stand in a header. */
static bool single_line(struct buffer *text, const char *what, rekey_error *error) {
    while (text->size && (text->data[text->size - 1] == '\n' || text->data[text->size - 1] == '\r'))
        text->size--;
    return buffer_check(text, error) &&
           (fits_in_header(buffer_slice(text)) || FAIL(error, "%s holds a stray character", what));
}

/* ---- Containers ---- */

bool credentials_url_allowed(const char *url) {
    static const char *const hosts[] = {"localhost", "[::1]", "169.254.170.2", "169.254.170.23",
                                        "[fd00:ec2::23]"};
    struct url parts;
    if (!url_parse(url, &parts))
        return false;
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        if (strcasecmp(parts.host, hosts[i]) == 0)
            return true;
    struct in_addr address;
    return parts.secure || (inet_pton(AF_INET, parts.host, &address) == 1 &&
                            ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

/* The file is read for each fetch, because the token in it is rotated. */
static bool read_authorization(struct buffer *token, rekey_error *error) {
    const char *path = environment("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    if (!path) {
        const char *value = environment("AWS_CONTAINER_AUTHORIZATION_TOKEN");
        buffer_append_slice(token, slice_of(value ? value : ""));
        return true;
    }
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL_ERRNO(error, "cannot open AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE %s", path);
    bool ok = file_read_small(descriptor, path, token, error);
    close(descriptor);
    return ok;
}

static bool authorize(struct agent *agent, rekey_error *error) {
    struct buffer token = {0};
    bool ok = read_authorization(&token, error) &&
              single_line(&token, "the container's authorization token", error);
    if (ok && token.size)
        http_add_header(&agent->exchange, "Authorization", buffer_string(&token));
    buffer_free(&token);
    return ok;
}

bool credentials_from_container(const struct credentials_source *source,
                                struct credentials *credentials, rekey_error *error) {
    const char *relative = environment("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    struct path url;
    if (!path_format(&url, error, "%s%s", relative ? "http://169.254.170.2" : "",
                     relative ? relative : environment("AWS_CONTAINER_CREDENTIALS_FULL_URI")))
        return false;
    if (!credentials_url_allowed(url.text))
        return FAIL(error,
                    "AWS_CONTAINER_CREDENTIALS_%s_URI must lead to an https address, to loopback, "
                    "or to the ECS or EKS agent",
                    relative ? "RELATIVE" : "FULL");
    struct agent agent = {.name = "the container's credentials endpoint", .stop = source->stop};
    bool ok = agent_open(&agent, error) && authorize(&agent, error) &&
              ask_for_keys(&agent, url.text, "", credentials, error);
    agent_close(&agent);
    return ok;
}

/* ---- Instances ---- */

static bool ask_instance(struct agent *agent, const char *base, struct credentials *credentials,
                         rekey_error *error) {
    static const char roles[] = "/latest/meta-data/iam/security-credentials/";
    struct http_exchange *exchange = &agent->exchange;
    struct buffer *answer = &exchange->reply.body;
    http_add_header(exchange, "X-aws-ec2-metadata-token-ttl-seconds", "300");
    http_add_header(exchange, "Content-Length", "0");
    if (!ask(agent, "PUT", base, "/latest/api/token", error) ||
        !single_line(answer, "the instance's metadata token", error))
        return false;

    buffer_clear(&exchange->headers);
    http_add_header(exchange, "X-aws-ec2-metadata-token", buffer_string(answer));
    struct path role;
    return ask(agent, "GET", base, roles, error) &&
           single_line(answer, "the instance's role name", error) &&
           path_format(&role, error, "%s%s", roles, buffer_string(answer)) &&
           ask_for_keys(agent, base, role.text, credentials, error);
}

bool credentials_from_instance(const struct credentials_source *source,
                               struct credentials *credentials, rekey_error *error) {
    const char *given = profile_setting(source->profile, "AWS_EC2_METADATA_SERVICE_ENDPOINT",
                                        "ec2_metadata_service_endpoint");
    struct url parts;
    if (!url_parse(given ? given : "http://169.254.169.254", &parts))
        return FAIL(error, "AWS_EC2_METADATA_SERVICE_ENDPOINT is no http:// or https:// address");
    char base[sizeof parts.authority + sizeof "https://"];
    snprintf(base, sizeof base, "%s://%s", parts.secure ? "https" : "http", parts.authority);

    struct agent agent = {.name = "the instance metadata service", .stop = source->stop};
    bool ok = agent_open(&agent, error) && ask_instance(&agent, base, credentials, error);
    agent_close(&agent);
    /* This is the last resort, so the likely cause is that nothing was set up. */
    if (!ok && error->status != REKEY_INTERRUPTED) {
        error_prefix(error, NO_CREDENTIALS "; ");
        error->status = REKEY_FAILED;
    }
    return ok;
}
