#include "aws/verdict.h"

#define CHECK_KEYS "check the AWS credentials and region"
#define RENEW_KEYS "renew the AWS credentials"
#define CHECK_PROXY "check https_proxy, http_proxy and all_proxy"

static const struct known_error common_errors[] = {
    {"Throttling", VERDICT_THROTTLED, NULL},
    {"ThrottlingException", VERDICT_THROTTLED, NULL},
    {"RequestLimitExceeded", VERDICT_THROTTLED, NULL},
    {"InvalidSignatureException", VERDICT_BAD_SIGNATURE, CHECK_KEYS},
    {"SignatureDoesNotMatch", VERDICT_BAD_SIGNATURE, CHECK_KEYS},
    {"RequestExpired", VERDICT_BAD_SIGNATURE, "check this machine's clock"},
    {"ExpiredToken", VERDICT_EXPIRED_KEYS, RENEW_KEYS},
    {"ExpiredTokenException", VERDICT_EXPIRED_KEYS, RENEW_KEYS},
    {"InvalidClientTokenId", VERDICT_REFUSED, CHECK_KEYS},
    {"UnrecognizedClientException", VERDICT_REFUSED, CHECK_KEYS},
    {0},
};

static const struct known_error *find_in(const struct known_error *errors, const char *name) {
    for (; errors && errors->name; errors++)
        if (strcmp(name, errors->name) == 0)
            return errors;
    return NULL;
}

static const struct known_error *find_error(const struct aws_service *service, const char *name) {
    const struct known_error *own = find_in(service->errors, name);
    return own ? own : find_in(common_errors, name);
}

static enum verdict_kind kind_of_status(long status) {
    if (status == 429)
        return VERDICT_THROTTLED;
    bool may_pass = status == 408 || (status >= 500 && status != 501 && status != 505);
    return may_pass ? VERDICT_LOST : VERDICT_REFUSED;
}

/* ---- Attempts that did not reach the service ---- */

static bool is_certificate_failure(CURLcode failure) {
    return failure == CURLE_PEER_FAILED_VERIFICATION || failure == CURLE_SSL_CACERT_BADFILE;
}

/* libcurl has no code of its own for this, and its text quotes the address, password and all. */
static bool is_bad_proxy(const struct http_reply *reply) {
    return reply->failure &&
           slice_starts_with(slice_of(reply->problem), SLICE("Unsupported proxy"));
}

static bool is_refused_by_proxy(const struct http_reply *reply) {
    return reply->proxy_status >= 400 && kind_of_status(reply->proxy_status) == VERDICT_REFUSED;
}

static enum verdict_kind kind_of_failure(const struct http_reply *reply) {
    if (reply->failure == CURLE_OUT_OF_MEMORY || is_certificate_failure(reply->failure) ||
        is_bad_proxy(reply) || is_refused_by_proxy(reply))
        return VERDICT_REFUSED;
    return VERDICT_LOST;
}

static const char *advice_on_failure(CURLcode failure) {
    if (failure == CURLE_COULDNT_RESOLVE_HOST)
        return " (check the region, the endpoint and DNS)";
    if (failure == CURLE_COULDNT_RESOLVE_PROXY)
        return " (" CHECK_PROXY ")";
    return is_certificate_failure(failure) ? " (check AWS_CA_BUNDLE)" : "";
}

static void explain_failure(const struct http_reply *reply, rekey_error *error) {
    if (reply->failure == CURLE_OUT_OF_MEMORY)
        (void)FAIL_MEMORY(error);
    else if (is_bad_proxy(reply))
        error_set(error, REKEY_FAILED, "the proxy's address cannot be used (" CHECK_PROXY ")");
    else if (is_refused_by_proxy(reply))
        error_set(error, REKEY_FAILED, "the proxy %s, with HTTP %ld (" CHECK_PROXY ")",
                  reply->proxy_status == 407 ? "wants a valid user name and password"
                                             : "refuses to connect",
                  reply->proxy_status);
    else
        error_set(error, REKEY_FAILED, "%s%s", reply->problem, advice_on_failure(reply->failure));
}

/* ---- Replies ---- */

struct verdict verdict_of(const struct aws_service *service, const struct http_reply *reply) {
    if (reply->failure || is_refused_by_proxy(reply))
        return (struct verdict){.kind = kind_of_failure(reply)};
    struct verdict verdict = {.kind = VERDICT_SUCCESS};
    if (service->parse)
        service->parse(reply, &verdict.parsed);
    const struct known_error *known = find_error(service, verdict.parsed.error_name);
    if (verdict.parsed.damage)
        verdict.kind = VERDICT_LOST;
    else if (known)
        verdict.kind = known->kind;
    else if (verdict.parsed.error_name[0] || !http_is_success(reply))
        verdict.kind = kind_of_status(reply->status);
    return verdict;
}

static void explain_error(const struct aws_service *service, const struct parsed_reply *parsed,
                          const char *operation, rekey_error *error) {
    /* A complaint about a signature goes on to quote the request, session token and all. */
    struct slice message = {parsed->message, size_min(strcspn(parsed->message, "\r\n"), 600)};
    const char *name = parsed->error_name;
    const struct known_error *known = find_error(service, name);
    if (slice_starts_with(slice_of(name), SLICE("IncompleteSignature"))) {
        error_set(error, REKEY_FAILED, "%s (" CHECK_KEYS ")", name); /* it quotes a header */
    } else if (service->advise_on_denial &&
               slice_starts_with(slice_of(name), SLICE("AccessDenied"))) {
        rekey_error advice;
        service->advise_on_denial(operation, message, &advice);
        error_set(error, REKEY_FAILED, "access denied: %.*s (%s)", SLICE_ARGS(message),
                  advice.message);
    } else if (known && known->advice) {
        error_set(error, REKEY_FAILED, "%s: %.*s (%s)", name, SLICE_ARGS(message), known->advice);
    } else {
        error_set(error, REKEY_FAILED, "%s: %.*s", name, SLICE_ARGS(message));
    }
}

void verdict_explain(const struct aws_service *service, const struct verdict *verdict,
                     const struct http_reply *reply, const char *operation, rekey_error *error) {
    if (reply->failure || is_refused_by_proxy(reply))
        explain_failure(reply, error);
    else if (verdict->parsed.damage)
        error_set(error, REKEY_FAILED, "%s", verdict->parsed.damage);
    else if (verdict->parsed.error_name[0])
        explain_error(service, &verdict->parsed, operation, error);
    else if (!service->parse)
        error_set(error, REKEY_FAILED, "HTTP %ld", reply->status);
    else
        error_set(error, REKEY_FAILED, "HTTP %ld, with a body that is not %s's (%s)", reply->status,
                  service->title,
                  reply->status == 401 || reply->status == 403 ? CHECK_KEYS : "check the endpoint");
}
