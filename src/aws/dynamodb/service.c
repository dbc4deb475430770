#include "aws/dynamodb/service.h"

#include "aws/dynamodb/attributes.h"
#include "base/json.h"

#include <stdlib.h>
#include <zlib.h>

#define CHECK_TABLE "check the table's name and the region"

static const struct known_error errors[] = {
    {"ProvisionedThroughputExceededException", VERDICT_THROTTLED,
     "lower --rate or --read-rate, or raise the table's capacity"},
    {"LimitExceededException", VERDICT_THROTTLED, NULL},
    {"TransactionInProgressException", VERDICT_BUSY, NULL},
    {"TransactionConflictException", VERDICT_BUSY, NULL},
    {"ReplicatedWriteConflictException", VERDICT_BUSY, NULL},
    {"ResourceNotFoundException", VERDICT_NOT_FOUND, CHECK_TABLE},
    {"TableNotFoundException", VERDICT_NOT_FOUND, CHECK_TABLE},
    {0},
};

static bool is_intact(const struct http_reply *reply) {
    const char *stated = http_reply_header(reply, "x-amz-crc32");
    struct slice body = buffer_slice(&reply->body);
    return !stated || (uint32_t)strtoll(stated, NULL, 10) ==
                          crc32_z(0, (const unsigned char *)body.data, body.size);
}

/* "com.amazonaws.dynamodb.v20120810#Name:http://..." names the error "Name". */
static void take_error(struct parsed_reply *parsed) {
    const char *type = text_in(parsed->document, "__type");
    const char *end = type + strcspn(type, ":");
    const char *mark = memrchr(type, '#', (size_t)(end - type));
    snprintf(parsed->error_name, sizeof parsed->error_name, "%.*s",
             SLICE_ARGS(slice_between(mark ? mark + 1 : type, end)));
    parsed->message = text_in(parsed->document, "message");
    if (!*parsed->message)
        parsed->message = text_in(parsed->document, "Message");
}

static void parse(const struct http_reply *reply, struct parsed_reply *parsed) {
    if (!is_intact(reply)) {
        parsed->damage = "the reply has a wrong checksum";
        return;
    }
    parsed->document = json_parse(buffer_slice(&reply->body), JSON_ALLOW_NUL);
    if (!http_is_success(reply))
        take_error(parsed);
    else if (reply->status != 200 || !json_is_object(parsed->document))
        parsed->damage = "the reply is not DynamoDB's (check the endpoint)";
}

static void advise_on_denial(const char *operation, struct slice reason, rekey_error *advice) {
    /* A transaction is allowed by the actions within it. */
    const char *actions = strcmp(operation, "TransactWriteItems") == 0
                              ? "PutItem, dynamodb:UpdateItem and dynamodb:DeleteItem"
                              : operation;
    if (slice_starts_with(reason, SLICE("KMS ")))
        error_set(advice, REKEY_FAILED, "allow kms:Decrypt on the table's key");
    else
        error_set(advice, REKEY_FAILED, "allow dynamodb:%s on the table", actions);
}

const struct aws_service DYNAMODB_SERVICE = {.name = "dynamodb",
                                             .title = "DynamoDB",
                                             .endpoint_variable = "AWS_ENDPOINT_URL_DYNAMODB",
                                             .parse = parse,
                                             .errors = errors,
                                             .advise_on_denial = advise_on_denial};
