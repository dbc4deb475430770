#include "aws/s3/service.h"

#include "aws/xml.h"

#include <ctype.h>

static const struct known_error errors[] = {
    {"SlowDown", VERDICT_THROTTLED, "lower --concurrency"},
    {"InternalError", VERDICT_LOST, NULL}, /* these two may come with status 200 */
    {"ServiceUnavailable", VERDICT_LOST, NULL},
    {"RequestTimeout", VERDICT_LOST, NULL},
    {"IncompleteBody", VERDICT_LOST, NULL},
    {"BadDigest", VERDICT_LOST, NULL},
    {"XAmzContentChecksumMismatch", VERDICT_LOST, NULL},
    {"XAmzContentSHA256Mismatch", VERDICT_LOST, NULL},
    {"OperationAborted", VERDICT_BUSY, NULL},
    {"RequestTimeTooSkewed", VERDICT_BAD_SIGNATURE, "check this machine's clock"},
    {"InvalidAccessKeyId", VERDICT_REFUSED, "check the AWS credentials"},
    {"InvalidObjectState", VERDICT_REFUSED, "restore the object from its archive tier"},
    {"NoSuchBucket", VERDICT_REFUSED, "check the bucket's name"},
    {"NoSuchKey", VERDICT_REFUSED, "check the key; a folder ends in /"},
    {0},
};

static void parse(const struct http_reply *reply, struct parsed_reply *parsed) {
    struct slice body = buffer_slice(&reply->body);
    while (body.size && isspace((unsigned char)*body.data)) /* sent to keep a slow reply alive */
        body = slice_from(body, 1);
    parsed->document = body.size ? xml_parse(body) : NULL;
    const json_t *error = xml_child(parsed->document, "Error");
    const char *name = xml_text(error, "Code");
    if (reply->status == 301 || reply->status == 307 ||
        strcmp(name, "AuthorizationHeaderMalformed") == 0 ||
        strcmp(name, "IllegalLocationConstraintException") == 0)
        name = S3_WRONG_REGION;
    snprintf(parsed->error_name, sizeof parsed->error_name, "%s", name);
    parsed->message = xml_text(error, "Message");
    if (reply->body.size && !parsed->document && http_is_success(reply))
        parsed->damage = "the reply is not whole XML (check the endpoint)";
}

static void advise_on_denial(const char *operation, struct slice reason, rekey_error *advice) {
    if (memmem(reason.data, reason.size, "kms:", strlen("kms:")))
        error_set(advice, REKEY_FAILED,
                  "allow kms:Decrypt and kms:GenerateDataKey on the bucket's key");
    else if (strcmp(operation, "ListObjectsV2") == 0)
        error_set(advice, REKEY_FAILED, "allow s3:ListBucket on the bucket");
    else if (strcmp(operation, "GetObject") == 0)
        error_set(advice, REKEY_FAILED,
                  "allow s3:GetObject on the object, and check that it exists");
    else
        error_set(advice, REKEY_FAILED, "allow s3:%s on the object",
                  strcmp(operation, "AbortMultipartUpload") == 0 ? operation : "PutObject");
}

const struct aws_service S3_SERVICE = {.name = "s3",
                                       .title = "S3",
                                       .endpoint_variable = "AWS_ENDPOINT_URL_S3",
                                       .holds_objects = true,
                                       .parse = parse,
                                       .errors = errors,
                                       .advise_on_denial = advise_on_denial};
