#include "aws/signing.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

#define ALGORITHM "AWS4-HMAC-SHA256"
#define CONTENT_TYPE "application/x-amz-json-1.0"

struct digest {
    unsigned char bytes[32];
};

struct digest_text {
    char text[2 * sizeof(struct digest) + 1];
};

bool signer_init(struct signer *signer, const struct endpoint *endpoint, rekey_error *error) {
    signer->endpoint = endpoint;
    signer->sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
    signer->digest = EVP_MD_CTX_new();
    EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
    signer->mac = hmac ? EVP_MAC_CTX_new(hmac) : NULL;
    EVP_MAC_free(hmac);
    char name[] = "SHA256";
    OSSL_PARAM parameters[] = {OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_DIGEST, name, sizeof name - 1),
                               OSSL_PARAM_END};
    return (signer->sha256 && signer->digest && signer->mac &&
            EVP_MAC_CTX_set_params(signer->mac, parameters)) ||
           FAIL(error, "cannot get HMAC-SHA256 from OpenSSL");
}

void signer_free(struct signer *signer) {
    EVP_MD_free(signer->sha256);
    EVP_MD_CTX_free(signer->digest);
    EVP_MAC_CTX_free(signer->mac);
    buffer_free(&signer->text);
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

static bool hash(struct signer *signer, const struct buffer *text, struct digest *digest) {
    return !text->failed && EVP_DigestInit_ex(signer->digest, signer->sha256, NULL) &&
           EVP_DigestUpdate(signer->digest, text->data, text->size) &&
           EVP_DigestFinal_ex(signer->digest, digest->bytes, NULL);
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
static bool derive_key(struct signer *signer, time_t now) {
    struct tm fields;
    strftime(signer->stamp, sizeof signer->stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &fields));
    const struct slice parts[] = {{signer->stamp, 8},
                                  slice_of(signer->endpoint->region),
                                  SLICE("dynamodb"),
                                  SLICE("aws4_request")};
    snprintf(signer->scope, sizeof signer->scope, "%.8s/%s/dynamodb/aws4_request", signer->stamp,
             signer->endpoint->region);

    char seed[sizeof "AWS4" + sizeof signer->credentials.secret];
    int size = snprintf(seed, sizeof seed, "AWS4%s", signer->credentials.secret);
    bool ok = set_key(signer, seed, (size_t)size);
    struct digest key;
    for (size_t i = 0; ok && i < COUNT_OF(parts); i++)
        ok = authenticate(signer, parts[i], &key) && set_key(signer, &key, sizeof key);
    signer->moment = ok ? now : 0;
    return ok;
}

static const char *signed_headers(const struct signer *signer) {
    return signer->credentials.token[0]
               ? "content-type;host;x-amz-date;x-amz-security-token;x-amz-target"
               : "content-type;host;x-amz-date;x-amz-target";
}

static bool hash_request(struct signer *signer, const char *target, const struct buffer *body,
                         struct digest *digest) {
    if (!hash(signer, body, digest))
        return false;
    const struct url *url = &signer->endpoint->parts;
    struct buffer *text = &signer->text;
    buffer_clear(text);
    buffer_printf(text, "POST\n%s\n\ncontent-type:" CONTENT_TYPE "\nhost:%s\nx-amz-date:%s\n",
                  url->path, url->authority, signer->stamp);
    if (signer->credentials.token[0])
        buffer_printf(text, "x-amz-security-token:%s\n", signer->credentials.token);
    buffer_printf(text, "x-amz-target:%s\n\n%s\n%s", target, signed_headers(signer),
                  hex(digest).text);
    return hash(signer, text, digest);
}

/* Leaves the value of the Authorization header in signer->text. */
static bool authorize(struct signer *signer, const struct digest *request) {
    struct buffer *text = &signer->text;
    buffer_clear(text);
    buffer_printf(text, ALGORITHM "\n%s\n%s\n%s", signer->stamp, signer->scope, hex(request).text);
    struct digest signature;
    if (text->failed || !authenticate(signer, buffer_slice(text), &signature))
        return false;
    buffer_clear(text);
    buffer_printf(text, ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                  signer->credentials.key_id, signer->scope, signed_headers(signer),
                  hex(&signature).text);
    return !text->failed;
}

bool signer_sign(struct signer *signer, const char *operation, time_t now,
                 struct http_exchange *exchange) {
    char target[64];
    snprintf(target, sizeof target, "DynamoDB_20120810.%s", operation);
    struct digest request;
    if ((signer->moment != now && !derive_key(signer, now)) ||
        !hash_request(signer, target, &exchange->body, &request) || !authorize(signer, &request))
        return false;

    exchange->url = signer->endpoint->url;
    buffer_clear(&exchange->headers);
    http_add_header(exchange, "Host", signer->endpoint->parts.authority);
    http_add_header(exchange, "Content-Type", CONTENT_TYPE);
    http_add_header(exchange, "X-Amz-Date", signer->stamp);
    http_add_header(exchange, "X-Amz-Target", target);
    if (signer->credentials.token[0])
        http_add_header(exchange, "X-Amz-Security-Token", signer->credentials.token);
    http_add_header(exchange, "Authorization", buffer_string(&signer->text));
    http_add_header(exchange, "User-Agent", "rekey/" REKEY_VERSION);
    http_add_header(exchange, "Expect", ""); /* or libcurl waits for leave to send a large body */
    return !exchange->headers.failed;
}
