#include "aws/credentials/sts.h"

#include "aws/tasks.h"
#include "aws/xml.h"

static void parse(const struct http_reply *reply, struct parsed_reply *parsed) {
    parsed->document = xml_parse(buffer_slice(&reply->body));
    const json_t *error = xml_child(xml_child(parsed->document, "ErrorResponse"), "Error");
    snprintf(parsed->error_name, sizeof parsed->error_name, "%s", xml_text(error, "Code"));
    parsed->message = xml_text(error, "Message");
    if (!parsed->document && http_is_success(reply))
        parsed->damage = "the reply is not XML (check the endpoint)";
}

static void advise_on_denial(const char *operation, struct slice reason, rekey_error *advice) {
    (void)reason;
    error_set(advice, REKEY_FAILED, "allow sts:%s in the role's trust policy%s", operation,
              strcmp(operation, "AssumeRole") == 0 ? " and to the caller, and check external_id"
                                                   : "");
}

static const struct known_error errors[] = {
    {"IDPCommunicationError", VERDICT_LOST, NULL},
    {"InvalidIdentityToken", VERDICT_REFUSED, "check the token file and the identity provider"},
    {0},
};

const struct aws_service STS_SERVICE = {.name = "sts",
                                        .title = "STS",
                                        .endpoint_variable = "AWS_ENDPOINT_URL_STS",
                                        .parse = parse,
                                        .errors = errors,
                                        .advise_on_denial = advise_on_denial};

bool sts_read_keys(struct slice reply, const char *action, struct credentials *credentials,
                   rekey_error *error) {
    char response[64], result[64];
    snprintf(response, sizeof response, "%sResponse", action);
    snprintf(result, sizeof result, "%sResult", action);
    json_t *document = xml_parse(reply);
    const json_t *keys = xml_child(xml_child(xml_child(document, response), result), "Credentials");
    struct credentials_text text = {xml_text(keys, "AccessKeyId"),
                                    xml_text(keys, "SecretAccessKey"),
                                    xml_text(keys, "SessionToken"), xml_text(keys, "Expiration")};
    bool ok = credentials_set(credentials, text, "STS", error);
    json_decref(document);
    return ok;
}

static void write_form(const struct sts_request *request, struct buffer *form) {
    char made_up[32];
    snprintf(made_up, sizeof made_up, "rekey-%lld", (long long)time(NULL));
    url_append_field(form, "Action", request->action);
    url_append_field(form, "Version", "2011-06-15");
    url_append_field(form, "RoleArn", request->role_arn);
    url_append_field(form, "RoleSessionName",
                     request->session_name ? request->session_name : made_up);
    url_append_field(form, "ExternalId", request->external_id);
    url_append_field(form, "DurationSeconds", request->duration_seconds);
    url_append_field(form, "WebIdentityToken", request->web_identity_token);
}

bool sts_assume(const struct credentials_source *source, struct fetch_terms terms,
                const struct sts_request *request, struct credentials *credentials,
                rekey_error *error) {
    const struct aws_settings *settings = source->settings;
    struct aws_client_options options = {&STS_SERVICE, settings, source->base, terms,
                                         .concurrency = 1};
    struct endpoint endpoint;
    struct buffer form = {0}, reply = {0};
    write_form(request, &form);
    struct aws_request post = {
        .operation = request->action,
        .subject = request->role_arn,
        .endpoint = &endpoint,
        .method = "POST",
        .headers = {{"content-type", "application/x-www-form-urlencoded; charset=utf-8"}},
        .body = buffer_slice(&form)};
    struct aws_client *client = NULL;
    bool ok =
        buffer_check(&form, error) &&
        endpoint_find(&settings->profile, &STS_SERVICE, &settings->region, &endpoint, error) &&
        aws_client_open(&options, &client, error) && aws_call(client, &post, &reply, error) &&
        sts_read_keys(buffer_slice(&reply), request->action, credentials, error);
    aws_client_close(client);
    buffer_free(&form);
    buffer_free(&reply);
    return ok;
}
