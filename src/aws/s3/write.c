#include "aws/s3/write.h"

#include "aws/xml.h"

#include <endian.h>
#include <isa-l/crc.h>
#include <openssl/evp.h>

#define BINARY "application/octet-stream"

static const char *content_type(const char *url) {
    static const char *const types[][2] = {{".csv", "text/csv"},
                                           {".json", "application/json"},
                                           {".html", "text/html"},
                                           {".gz", "application/gzip"},
                                           {".zst", "application/zstd"}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (slice_ends_with(slice_of(url), slice_of(types[i][0])))
            return types[i][1];
    return BINARY;
}

static bool put(struct s3_target target, struct aws_request request, struct s3_part *part,
                rekey_error *error) {
    uint32_t crc =
        htobe32(crc32_gzip_refl(0, (const uint8_t *)request.body.data, request.body.size));
    EVP_EncodeBlock((unsigned char *)part->checksum, (const unsigned char *)&crc, sizeof crc);
    request.method = "PUT";
    request.headers[1].name = "x-amz-checksum-crc32";
    request.headers[1].value = part->checksum;
    struct s3_reply reply;
    bool ok = s3_call(target, request, NULL, &reply, error) &&
              s3_etag_parse(http_reply_header(&reply.http, "etag"), &part->etag, error);
    s3_reply_free(&reply);
    return ok;
}

bool s3_put(struct s3_target target, struct slice bytes, struct s3_etag *etag, rekey_error *error) {
    struct aws_request request = {
        "PutObject", .headers = {{"content-type", content_type(target.url)}}, .body = bytes};
    struct s3_part whole = {0};
    bool ok = put(target, request, &whole, error);
    *etag = whole.etag;
    return ok;
}

/* ---- In parts ---- */

size_t s3_part_size(unsigned number) {
    return 8 * MIB << (number - 1) / 1000;
}

static bool keep_id(struct s3_multipart *multipart, const char *id, rekey_error *error) {
    struct buffer encoded = {0};
    url_append_encoded(&encoded, slice_of(id), "");
    bool ok = buffer_check(&encoded, error) &&
              ((encoded.size && encoded.size < sizeof multipart->id) ||
               FAIL(error, "the upload got no usable ID (check the endpoint)"));
    if (ok)
        memcpy(multipart->id, buffer_string(&encoded), encoded.size + 1);
    buffer_free(&encoded);
    return ok;
}

bool s3_multipart_create(struct s3_target target, struct s3_multipart *multipart,
                         rekey_error *error) {
    struct uuid writer;
    if (!uuids_generate(&writer, 1, error))
        return false;
    snprintf(multipart->writer, sizeof multipart->writer, "%s", uuid_text(&writer).text);
    buffer_append_slice(&multipart->manifest, SLICE("<CompleteMultipartUpload>"));
    struct aws_request request = {"CreateMultipartUpload", .method = "POST", .query = "uploads=",
                                  .headers = {{"content-type", content_type(target.url)},
                                              {"x-amz-checksum-algorithm", "CRC32"},
                                              {S3_WRITER_HEADER, multipart->writer}}};
    target.outlasts_stop = true; /* without the reply, it could not be aborted */
    struct s3_reply reply;
    bool ok = s3_call(target, request, "InitiateMultipartUploadResult", &reply, error) &&
              keep_id(multipart, xml_text(reply.result, "UploadId"), error);
    s3_reply_free(&reply);
    return ok;
}

struct query {
    char text[sizeof "partNumber=4294967295&uploadId=" + sizeof((struct s3_multipart){0}.id)];
};

/* The number is 0 for the upload as a whole. */
static struct query query_of(const struct s3_multipart *multipart, unsigned number) {
    struct query query;
    if (number)
        snprintf(query.text, sizeof query.text, "partNumber=%u&uploadId=%s", number, multipart->id);
    else
        snprintf(query.text, sizeof query.text, "uploadId=%s", multipart->id);
    return query;
}

bool s3_multipart_send(struct s3_target target, const struct s3_multipart *multipart,
                       struct s3_part *part, struct slice bytes, rekey_error *error) {
    struct query query = query_of(multipart, part->number);
    struct aws_request request = {"UploadPart", .query = query.text,
                                  .headers = {{"content-type", BINARY}}, .body = bytes};
    return put(target, request, part, error);
}

void s3_multipart_add(struct s3_multipart *multipart, const struct s3_part *part) {
    buffer_printf(&multipart->manifest,
                  "<Part><PartNumber>%u</PartNumber><ETag>\"%s\"</ETag>"
                  "<ChecksumCRC32>%s</ChecksumCRC32></Part>",
                  part->number, part->etag.text, part->checksum);
}

/* An upload is gone if an attempt whose reply was lost has completed it, or if it was aborted. */
static bool check_completed(struct s3_target target, const struct s3_multipart *multipart,
                            struct s3_etag *etag, rekey_error *error) {
    struct s3_object object;
    if (!s3_describe(target, &object, error))
        return false;
    *etag = object.etag;
    return strcmp(object.writer, multipart->writer) == 0 ||
           FAIL(error, "%s: the upload is gone, as if it had been aborted; run again", target.url);
}

bool s3_multipart_complete(struct s3_target target, struct s3_multipart *multipart,
                           struct s3_etag *etag, rekey_error *error) {
    buffer_append_slice(&multipart->manifest, SLICE("</CompleteMultipartUpload>"));
    struct query query = query_of(multipart, 0);
    struct aws_request request = {"CompleteMultipartUpload",
                                  .method = "POST",
                                  .query = query.text,
                                  .headers = {{"content-type", "application/xml"}},
                                  .body = buffer_slice(&multipart->manifest),
                                  .tolerated = {"NoSuchUpload"}};
    struct s3_reply reply = {0};
    bool ok = buffer_check(&multipart->manifest, error) &&
              s3_call(target, request, "CompleteMultipartUploadResult", &reply, error) &&
              (reply.refusal ? check_completed(target, multipart, etag, error)
                             : s3_etag_parse(xml_text(reply.result, "ETag"), etag, error));
    s3_reply_free(&reply);
    if (ok)
        *multipart->id = '\0';
    return ok;
}

void s3_multipart_close(struct s3_target target, struct s3_multipart *multipart) {
    buffer_free(&multipart->manifest);
    if (!*multipart->id)
        return;
    struct query query = query_of(multipart, 0);
    struct aws_request request = {"AbortMultipartUpload", .method = "DELETE", .query = query.text,
                                  .tolerated = {"NoSuchUpload"}};
    target.outlasts_stop = true;
    struct s3_reply reply;
    rekey_error error;
    if (!s3_call(target, request, NULL, &reply, &error))
        runtime_say(target.runtime,
                    "an unfinished upload of %s is left, and billed until it is aborted: %s",
                    target.url, error.message);
    s3_reply_free(&reply);
}
