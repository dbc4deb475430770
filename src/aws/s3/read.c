#include "aws/s3/read.h"

#include "aws/xml.h"

#include <inttypes.h>
#include <stdlib.h>

bool s3_etag_parse(const char *text, struct s3_etag *etag, rekey_error *error) {
    text = !text ? "" : text + (*text == '"');
    struct slice bare = {text, strcspn(text, "\"<>&")};
    snprintf(etag->text, sizeof etag->text, "%.*s", SLICE_ARGS(bare));
    return (bare.size && bare.size < sizeof etag->text && fits_in_header(bare)) ||
           FAIL(error, "an ETag is missing, so " NOT_S3);
}

/* ---- Objects ---- */

/* HEAD would do for describing, but its errors have no body, and so no name. */
static bool get(struct s3_target target, struct aws_request request, uint64_t offset, size_t size,
                struct s3_reply *reply, rekey_error *error) {
    char range[64];
    snprintf(range, sizeof range, "bytes=%" PRIu64 "-%" PRIu64, offset, offset + size - 1);
    request.operation = "GetObject";
    request.method = "GET";
    request.headers[1].name = "range";
    request.headers[1].value = range;
    request.tolerated[3] = "InvalidRange";
    if (!s3_call(target, request, NULL, reply, error))
        return false;
    if (offset || !refused_as(reply->refusal, "InvalidRange"))
        return true;
    s3_reply_free(reply);
    request.headers[1].value = request.tolerated[3] = NULL; /* an empty object has no range */
    return s3_call(target, request, NULL, reply, error);
}

static bool read_headers(const struct http_reply *reply, uint64_t offset, struct s3_object *object,
                         rekey_error *error) {
    const char *range = http_reply_header(reply, "content-range");
    const char *modified = http_reply_header(reply, "last-modified");
    const char *writer = http_reply_header(reply, S3_WRITER_HEADER);
    const char *total = range ? strchr(range, '/') : NULL;
    *object = (struct s3_object){.size = total ? strtoull(total + 1, NULL, 10) : reply->body.size,
                                 .modified = modified ? curl_getdate(modified, NULL) : 0};
    snprintf(object->writer, sizeof object->writer, "%s", writer ? writer : "");
    char start[40];
    snprintf(start, sizeof start, "bytes %" PRIu64 "-", offset);
    bool as_asked = reply->status == 206
                        ? total && slice_starts_with(slice_of(range), slice_of(start)) &&
                              reply->body.size && offset + reply->body.size <= object->size
                        : !offset && !range;
    return (as_asked || FAIL(error, "the range is wrong, so " NOT_S3)) &&
           s3_etag_parse(http_reply_header(reply, "etag"), &object->etag, error);
}

bool s3_describe(struct s3_target target, struct s3_object *object, rekey_error *error) {
    struct aws_request request = {.tolerated = {"NoSuchKey", "AccessDenied", "InvalidObjectState"},
                                  .data = &(struct buffer){0}};
    struct s3_reply reply;
    *object = (struct s3_object){0};
    bool ok = get(target, request, 0, 1, &reply, error) &&
              (reply.refusal || read_headers(&reply.http, 0, object, error));
    s3_reply_free(&reply);
    return ok;
}

static bool check_version(const struct s3_reply *reply, uint64_t offset, struct s3_object *object,
                          rekey_error *error) {
    struct s3_object found = {0};
    if (!reply->refusal && !read_headers(&reply->http, offset, &found, error))
        return false;
    if (!*object->etag.text)
        *object = found;
    return (!reply->refusal && strcmp(found.etag.text, object->etag.text) == 0 &&
            found.size == object->size) ||
           FAIL(error, "the object changed while it was being read; run again once it is whole");
}

/* Gives less if the reply is cut short. */
static bool read_some(struct s3_target target, struct s3_object *object, uint64_t offset,
                      size_t size, struct buffer *bytes, rekey_error *error) {
    char quoted_etag[sizeof object->etag + 2];
    snprintf(quoted_etag, sizeof quoted_etag, "\"%s\"", object->etag.text);
    bool pinned = *object->etag.text;
    struct aws_request request = {.headers = {{"if-match", pinned ? quoted_etag : NULL}},
                                  .tolerated = {"PreconditionFailed", pinned ? "NoSuchKey" : NULL},
                                  .data = bytes};
    struct s3_reply reply;
    bool ok = get(target, request, offset, size, &reply, error) &&
              check_version(&reply, offset, object, error);
    if (ok) {
        *bytes = reply.http.body;
        reply.http.body = (struct buffer){0};
    }
    s3_reply_free(&reply);
    return ok;
}

bool s3_read(struct s3_target target, struct s3_object *object, uint64_t offset, size_t size,
             struct buffer *bytes, rekey_error *error) {
    struct buffer rest = {0};
    bool ok = read_some(target, object, offset, size, bytes, error);
    while (ok && bytes->size < size && offset + bytes->size < object->size) {
        ok = read_some(target, object, offset + bytes->size, size - bytes->size, &rest, error);
        buffer_append_slice(bytes, buffer_slice(&rest));
        ok = ok && buffer_check(bytes, error);
    }
    buffer_free(&rest);
    return ok;
}

/* ---- Listings ---- */

static bool visit_entry(const json_t *entry, bool encoded, const char *prefix,
                        struct s3_visitor visitor, rekey_error *error) {
    struct tm time = {0};
    bool dated = strptime(xml_text(entry, "LastModified"), "%Y-%m-%dT%H:%M:%S", &time);
    struct s3_object object = {.size = strtoull(xml_text(entry, "Size"), NULL, 10),
                               .modified = dated ? timegm(&time) : 0};
    struct buffer key = {0};
    (encoded ? url_append_decoded : buffer_append_slice)(&key, slice_of(xml_text(entry, "Key")));
    struct slice text = {buffer_string(&key), key.size};
    bool ok = buffer_check(&key, error) &&
              (slice_starts_with(text, slice_of(prefix)) ||
               FAIL(error, "a listed key lies outside the folder, so " NOT_S3)) &&
              s3_etag_parse(xml_text(entry, "ETag"), &object.etag, error) &&
              visitor.visit(visitor.context, slice_from(text, strlen(prefix)), &object, error);
    buffer_free(&key);
    return ok;
}

bool s3_visit_page(const json_t *page, const char *prefix, struct s3_visitor visitor,
                   const char **token, rekey_error *error) {
    bool encoded = strcmp(xml_text(page, "EncodingType"), "url") == 0;
    const json_t *entries = xml_children(page, "Contents");
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (!visit_entry(json_array_get(entries, i), encoded, prefix, visitor, error))
            return false;
    bool is_last = strcmp(xml_text(page, "IsTruncated"), "false") == 0;
    *token = is_last ? NULL : xml_text(page, "NextContinuationToken");
    return is_last || **token || FAIL(error, "the listing breaks off, so " NOT_S3);
}

bool s3_list(struct s3_target folder, struct s3_visitor visitor, rekey_error *error) {
    struct s3_reply reply = {0};
    struct buffer query = {0};
    const char *token = NULL;
    bool ok;
    do {
        buffer_clear(&query);
        url_append_field(&query, "continuation-token", token);
        url_append_field(&query, "encoding-type", "url"); /* XML cannot hold every key */
        url_append_field(&query, "list-type", "2");
        url_append_field(&query, "prefix", s3_key(folder.url));
        s3_reply_free(&reply);
        struct aws_request request = {"ListObjectsV2", .method = "GET",
                                      .query = buffer_string(&query)};
        ok = buffer_check(&query, error) &&
             s3_call(folder, request, "ListBucketResult", &reply, error) &&
             s3_visit_page(reply.result, s3_key(folder.url), visitor, &token, error);
    } while (ok && token);
    s3_reply_free(&reply);
    buffer_free(&query);
    return ok;
}
