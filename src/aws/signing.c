#include "aws/signing.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <stdlib.h>

#define ALGORITHM "AWS4-HMAC-SHA256"

/* Appends strings, several times as fast as printf() would. */
#define APPEND(text, ...) append_all(text, (const char *const[]){__VA_ARGS__, NULL})

static void append_all(struct buffer *text, const char *const *strings) {
    for (; *strings; strings++)
        buffer_append_slice(text, slice_of(*strings));
}

struct digest_text {
    char text[2 * sizeof(struct digest) + 1];
};

bool signer_init(struct signer *signer, const struct aws_service *service, rekey_error *error) {
    signer->service = service;
    signer->sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
    EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
    signer->mac = hmac ? EVP_MAC_CTX_new(hmac) : NULL;
    EVP_MAC_free(hmac);
    char name[] = "SHA256";
    OSSL_PARAM parameters[] = {OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_DIGEST, name, sizeof name - 1),
                               OSSL_PARAM_END};
    return (signer->sha256 && signer->mac && EVP_MAC_CTX_set_params(signer->mac, parameters)) ||
           FAIL(error, "cannot get HMAC-SHA256 from OpenSSL");
}

void signer_free(struct signer *signer) {
    EVP_MD_free(signer->sha256);
    EVP_MAC_CTX_free(signer->mac);
    buffer_free(&signer->text);
    buffer_free(&signer->header_names);
    OPENSSL_cleanse(&signer->credentials, sizeof signer->credentials);
}

void signer_set_credentials(struct signer *signer, const struct credentials *credentials) {
    signer->credentials = *credentials;
    signer->moment = 0;
}

static struct digest_text hex(const struct digest *digest) {
    struct digest_text result = {0};
    for (size_t i = 0; i < sizeof digest->bytes; i++) {
        result.text[2 * i] = "0123456789abcdef"[digest->bytes[i] >> 4];
        result.text[2 * i + 1] = "0123456789abcdef"[digest->bytes[i] & 15];
    }
    return result;
}

bool signer_hash(const struct signer *signer, struct slice body, struct digest *digest) {
    return EVP_Digest(body.data, body.size, digest->bytes, NULL, signer->sha256, NULL);
}

static bool set_key(struct signer *signer, const void *key, size_t size) {
    return EVP_MAC_init(signer->mac, key, size, NULL);
}

static bool authenticate(struct signer *signer, struct slice text, struct digest *digest) {
    size_t size;
    return EVP_MAC_init(signer->mac, NULL, 0, NULL) &&
           EVP_MAC_update(signer->mac, (const unsigned char *)text.data, text.size) &&
           EVP_MAC_final(signer->mac, digest->bytes, &size, sizeof digest->bytes);
}

/* Each part of the scope in turn is authenticated with the key so far, to give the next. */
static bool derive_key(struct signer *signer, const struct region *region, time_t now) {
    signer->region = *region;
    struct tm fields;
    strftime(signer->stamp, sizeof signer->stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &fields));
    const struct slice parts[] = {{signer->stamp, 8},
                                  slice_of(region->name),
                                  slice_of(signer->service->name),
                                  SLICE("aws4_request")};
    snprintf(signer->scope, sizeof signer->scope, "%.8s/%s/%s/aws4_request", signer->stamp,
             region->name, signer->service->name);

    char seed[sizeof "AWS4" + sizeof signer->credentials.secret];
    int size = snprintf(seed, sizeof seed, "AWS4%s", signer->credentials.secret);
    bool ok = set_key(signer, seed, (size_t)size);
    struct digest key;
    for (size_t i = 0; ok && i < COUNT_OF(parts); i++)
        ok = authenticate(signer, parts[i], &key) && set_key(signer, &key, sizeof key);
    signer->moment = ok ? now : 0;
    return ok;
}

/* For most services the path is encoded once more, and loses its empty segments. */
static void append_target(struct buffer *text, struct slice target, bool as_sent) {
    const char *end = target.data + target.size, *mark = memchr(target.data, '?', target.size);
    for (const char *c = target.data; c < (mark ? mark : end); c++)
        if (as_sent)
            buffer_append(text, c, 1);
        else if (*c != '/' || c == target.data || c[-1] != '/')
            url_append_encoded(text, (struct slice){c, 1}, "/");
    APPEND(text, "\n");
    buffer_append_slice(text, slice_between(mark ? mark + 1 : end, end));
    APPEND(text, "\n");
}

static int compare_names(const void *a, const void *b) {
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

/* Leaves their names in signer->header_names. */
static void append_headers(struct signer *signer, const struct buffer *headers) {
    struct slice names[HTTP_HEADERS_MAX];
    size_t count = 0;
    for (size_t at = 0; at < headers->size; at += strlen(headers->data + at) + 1)
        names[count++] = slice_between(headers->data + at, strchr(headers->data + at, ':'));
    qsort(names, count, sizeof *names, compare_names);
    buffer_clear(&signer->header_names);
    for (size_t i = 0; i < count; i++) {
        buffer_append_slice(&signer->text, names[i]);
        APPEND(&signer->text, ":", names[i].data + names[i].size + strlen(": "), "\n");
        APPEND(&signer->header_names, i ? ";" : "");
        buffer_append_slice(&signer->header_names, names[i]);
    }
}

static bool hash_request(struct signer *signer, const struct http_exchange *exchange,
                         const struct digest *body, struct digest *digest) {
    struct buffer *text = &signer->text;
    buffer_clear(text);
    APPEND(text, exchange->method, "\n");
    append_target(text, buffer_slice(&exchange->target), signer->service->holds_objects);
    append_headers(signer, &exchange->headers);
    APPEND(text, "\n", buffer_string(&signer->header_names), "\n", hex(body).text);
    return !text->failed && !signer->header_names.failed &&
           signer_hash(signer, buffer_slice(text), digest);
}

/* Leaves the value of the Authorization header in signer->text. */
static bool authorize(struct signer *signer, const struct digest *request) {
    struct buffer *text = &signer->text;
    buffer_clear(text);
    APPEND(text, ALGORITHM, "\n", signer->stamp, "\n", signer->scope, "\n", hex(request).text);
    struct digest signature;
    if (text->failed || !authenticate(signer, buffer_slice(text), &signature))
        return false;
    buffer_clear(text);
    APPEND(text, ALGORITHM, " Credential=", signer->credentials.key_id, "/", signer->scope,
           ", SignedHeaders=", buffer_string(&signer->header_names),
           ", Signature=", hex(&signature).text);
    return !text->failed;
}

bool signer_sign(struct signer *signer, const struct region *region, time_t now,
                 const struct digest *body, struct http_exchange *exchange) {
    bool has_key = signer->moment == now && strcmp(signer->region.name, region->name) == 0;
    if (!has_key && !derive_key(signer, region, now))
        return false;
    http_add_header(exchange, "x-amz-date", signer->stamp);
    if (signer->service->holds_objects)
        http_add_header(exchange, "x-amz-content-sha256", hex(body).text);
    if (signer->credentials.token[0])
        http_add_header(exchange, "x-amz-security-token", signer->credentials.token);
    struct digest request;
    if (exchange->headers.failed || !hash_request(signer, exchange, body, &request) ||
        !authorize(signer, &request))
        return false;
    http_add_header(exchange, "authorization", buffer_string(&signer->text));
    return !exchange->headers.failed;
}
