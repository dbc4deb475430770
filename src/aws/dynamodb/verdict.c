#include "aws/dynamodb/verdict.h"

#include "aws/dynamodb/attributes.h"
#include "base/json.h"

#include <zlib.h>

#define CHECK_KEYS " (check the AWS credentials and region)"
#define CHECK_TABLE " (check the table's name and the region)"

static const struct known_error {
    const char *name;
    enum outcome outcome;
    const char *advice;
} known_errors[] = {
    {"ProvisionedThroughputExceededException", OUTCOME_THROTTLED,
     " (lower --rate, or raise the table's capacity)"},
    {"ThrottlingException", OUTCOME_THROTTLED, ""},
    {"RequestLimitExceeded", OUTCOME_THROTTLED, ""},
    {"LimitExceededException", OUTCOME_THROTTLED, ""},
    {"TransactionInProgressException", OUTCOME_BUSY, ""},
    {"TransactionConflictException", OUTCOME_BUSY, ""},
    {"ReplicatedWriteConflictException", OUTCOME_BUSY, ""},
    {"InvalidSignatureException", OUTCOME_BAD_SIGNATURE, CHECK_KEYS},
    {"SignatureDoesNotMatch", OUTCOME_BAD_SIGNATURE, CHECK_KEYS},
    {"RequestExpired", OUTCOME_BAD_SIGNATURE, " (check this machine's clock)"},
    {"ExpiredTokenException", OUTCOME_EXPIRED_KEYS, " (renew the AWS credentials)"},
    {"UnrecognizedClientException", OUTCOME_REFUSED, CHECK_KEYS},
    {"ResourceNotFoundException", OUTCOME_NO_TABLE, CHECK_TABLE},
    {"TableNotFoundException", OUTCOME_NO_TABLE, CHECK_TABLE},
};

static const struct known_error *find_error(const char *name) {
    for (size_t i = 0; i < COUNT_OF(known_errors); i++)
        if (strcmp(name, known_errors[i].name) == 0)
            return &known_errors[i];
    return NULL;
}

static bool is_certificate_failure(CURLcode failure) {
    return failure == CURLE_PEER_FAILED_VERIFICATION || failure == CURLE_SSL_CACERT_BADFILE;
}

/* libcurl has no code of its own for this, and its text quotes the address, password and all. */
static bool is_bad_proxy(const struct http_reply *reply) {
    return reply->failure &&
           slice_starts_with(slice_of(reply->problem), SLICE("Unsupported proxy"));
}

static bool is_intact(const struct http_reply *reply) {
    struct slice body = buffer_slice(&reply->body);
    return reply->crc32 < 0 ||
           (uLong)reply->crc32 == crc32_z(0, (const unsigned char *)body.data, body.size);
}

/* "com.amazonaws.dynamodb.v20120810#Name:http://..." names the error "Name". */
static void take_name(struct verdict *verdict) {
    const char *type = member_text(verdict->json, "__type");
    const char *end = type + strcspn(type, ":");
    const char *mark = memrchr(type, '#', (size_t)(end - type));
    snprintf(verdict->name, sizeof verdict->name, "%.*s",
             SLICE_ARGS(slice_between(mark ? mark + 1 : type, end)));
}

static enum outcome outcome_of_error(const char *name, long status) {
    const struct known_error *known = find_error(name);
    if (known)
        return known->outcome;
    if (status == 429)
        return OUTCOME_THROTTLED;
    bool may_pass = status == 408 || status == 500 || (status >= 502 && status <= 504);
    return may_pass ? OUTCOME_UNKNOWN : OUTCOME_REFUSED;
}

struct verdict verdict_of(const struct http_reply *reply) {
    if (reply->failure == CURLE_OUT_OF_MEMORY || is_certificate_failure(reply->failure) ||
        is_bad_proxy(reply))
        return (struct verdict){.outcome = OUTCOME_REFUSED};
    struct verdict verdict = {.outcome = OUTCOME_UNKNOWN};
    if (reply->failure || !is_intact(reply))
        return verdict;

    verdict.json = json_parse(buffer_slice(&reply->body), JSON_ALLOW_NUL);
    if (!json_is_object(verdict.json)) {
        json_decref(verdict.json);
        verdict.json = NULL;
    }
    if (reply->status != 200) {
        take_name(&verdict);
        verdict.outcome = outcome_of_error(verdict.name, reply->status);
    } else if (verdict.json) {
        verdict.outcome = OUTCOME_SUCCESS;
    }
    return verdict;
}

/* A complaint about a signature goes on to quote the request, session token and all. */
static struct slice first_line_of_message(const json_t *json) {
    const char *message = member_text(json, "message");
    if (!*message)
        message = member_text(json, "Message");
    return slice_head((struct slice){message, strcspn(message, "\r\n")}, 600);
}

static void explain_denial(struct slice message, const char *operation, rekey_error *error) {
    /* A transaction is allowed by the actions within it. */
    const char *actions = strcmp(operation, "TransactWriteItems") == 0
                              ? "PutItem, dynamodb:UpdateItem and dynamodb:DeleteItem"
                              : operation;
    if (slice_starts_with(message, SLICE("KMS ")))
        error_set(error, REKEY_FAILED, "(allow kms:Decrypt on the table's key)");
    else
        error_set(error, REKEY_FAILED, "(allow dynamodb:%s on the table)", actions);
    error_prefix(error, "access denied: %.*s ", SLICE_ARGS(message));
}

static void explain_refusal(const struct verdict *verdict, const char *operation,
                            rekey_error *error) {
    struct slice message = first_line_of_message(verdict->json);
    const struct known_error *known = find_error(verdict->name);
    if (strcmp(verdict->name, "IncompleteSignatureException") == 0)
        error_set(error, REKEY_FAILED, "%s" CHECK_KEYS, verdict->name); /* it quotes a header */
    else if (slice_starts_with(slice_of(verdict->name), SLICE("AccessDenied")))
        explain_denial(message, operation, error);
    else
        error_set(error, REKEY_FAILED, "%s: %.*s%s", verdict->name, SLICE_ARGS(message),
                  known ? known->advice : "");
}

void verdict_explain(const struct verdict *verdict, const struct http_reply *reply,
                     const char *operation, rekey_error *error) {
    if (reply->failure == CURLE_OUT_OF_MEMORY)
        (void)FAIL_MEMORY(error);
    else if (is_bad_proxy(reply))
        error_set(
            error, REKEY_FAILED,
            "the proxy's address cannot be used (check https_proxy, http_proxy and all_proxy)");
    else if (reply->failure)
        error_set(error, REKEY_FAILED, "%s%s", reply->problem,
                  is_certificate_failure(reply->failure) ? " (check AWS_CA_BUNDLE)" : "");
    else if (!is_intact(reply))
        error_set(error, REKEY_FAILED, "the reply has a wrong checksum");
    else if (verdict->name[0])
        explain_refusal(verdict, operation, error);
    else
        error_set(
            error, REKEY_FAILED, "HTTP %ld, with a body that is not DynamoDB's%s", reply->status,
            reply->status == 401 || reply->status == 403 ? CHECK_KEYS : " (check the endpoint)");
}
