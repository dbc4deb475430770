/* Any body from a server: as a reply of DynamoDB, STS or S3 with several statuses, as an item, as
 * a listing, as settings and as credentials. */
#include "fuzz.h"

#include "aws/credentials/sts.h"
#include "aws/dynamodb/service.h"
#include "aws/s3/read.h"
#include "aws/s3/service.h"
#include "aws/verdict.h"
#include "aws/xml.h"
#include "store/table/table_store.h"

static void check_message(const rekey_error *error) {
    REQUIRE(error->status && *error->message && text_is_utf8(slice_of(error->message)));
    for (const char *c = error->message; *c; c++)
        REQUIRE((uint8_t)*c >= ' ');
}

/* A key that is taken apart must go back together, or two items could pass for one ID. */
static void check_item(const json_t *item) {
    struct kind kinds[] = {{.name = "order", .unprefixed = true},
                           {.name = "customer", .number = 1}};
    const struct settings settings = {.kinds = kinds, .kind_count = COUNT_OF(kinds)};
    struct slice key = attribute_string(item, OLD_ID), name, id;
    const struct kind *kind = key.data ? item_key_split(&settings, key, &name, &id) : NULL;
    if (kind && id.size <= ID_MAX_BYTES) {
        struct mapping mapping = mapping_of(kind, id);
        struct item_key room;
        REQUIRE(slice_equal(item_key_of(&settings, &mapping, &room), key));
    }
    struct uuid uuid;
    rekey_error error;
    if (item_uuid(item, &uuid, &error))
        REQUIRE(strcasecmp(uuid_text(&uuid).text, attribute_string(item, NEW_ID).data) == 0);
    else
        check_message(&error);
}

static void check_reply(const struct aws_service *service, struct slice body, long status) {
    struct http_reply reply = {.status = status};
    buffer_append_slice(&reply.body, body);
    struct verdict verdict = verdict_of(service, &reply);
    if (verdict.kind == VERDICT_SUCCESS) {
        REQUIRE(status == 200 && (json_is_object(verdict.parsed.document) || !body.size));
        check_item(json_object_get(verdict.parsed.document, "Item"));
    } else {
        rekey_error error;
        verdict_explain(service, &verdict, &reply, "PutItem", &error);
        check_message(&error);
    }
    json_decref(verdict.parsed.document);
    buffer_free(&reply.body);
}

/* An ETag goes back into a header and into XML. */
static bool check_entry(void *context, struct slice name, const struct s3_object *object,
                        rekey_error *error) {
    (void)context, (void)error;
    const char *etag = object->etag.text;
    REQUIRE(!name.data[name.size] && *etag && fits_in_header(slice_of(etag)) &&
            !strpbrk(etag, "\"<&"));
    return true;
}

static void check_listing(struct slice text) {
    json_t *document = xml_parse(text);
    const char *token;
    rekey_error error;
    if (s3_visit_page(xml_child(document, "ListBucketResult"), "in/",
                      (struct s3_visitor){.visit = check_entry}, &token, &error))
        REQUIRE(!token || *token);
    else
        check_message(&error);
    json_decref(document);
}

static void check_settings(struct slice text) {
    struct settings *settings;
    rekey_error error;
    if (!settings_parse(text, 1, &settings, &error)) {
        check_message(&error);
        return;
    }
    /* Keys are built in rooms of a fixed size. */
    REQUIRE(settings->kind_count <= KINDS_MAX);
    for (size_t i = 0; i < settings->kind_count; i++)
        REQUIRE(strlen(settings->kinds[i].name) <= KIND_NAME_MAX);
    settings_free(settings);
}

static void check_credentials(struct slice text) {
    struct credentials credentials = {0};
    rekey_error error;
    if (credentials_parse(text, "Token", "the server", &credentials, &error) ||
        sts_read_keys(text, "AssumeRole", &credentials, &error))
        REQUIRE(fits_in_header(slice_of(credentials.key_id)) &&
                fits_in_header(slice_of(credentials.token)));
    else
        check_message(&error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct slice body = {(const char *)data, size};
    for (long status = 200; status <= 400; status += 200) {
        check_reply(&DYNAMODB_SERVICE, body, status);
        check_reply(&STS_SERVICE, body, status);
        check_reply(&S3_SERVICE, body, status);
    }
    check_listing(body);
    check_settings(body);
    check_credentials(body);
    return 0;
}
