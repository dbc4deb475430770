/* AWS Signature Version 4. libcurl's own cannot be told the time, and so cannot correct a clock. */
#pragma once

#include "aws/credentials.h"
#include "aws/endpoint.h"
#include "aws/transport.h"

#include <openssl/types.h>

/* Not thread-safe. */
struct signer {
    const struct endpoint *endpoint;
    struct credentials credentials;

    /* What is costly is kept from one request to the next. */
    EVP_MD *sha256;
    EVP_MD_CTX *digest;
    EVP_MAC_CTX *mac; /* holds the day's key */
    time_t moment;    /* that the key and the next two are for; 0 for none */
    char stamp[sizeof "20270102T030000Z"];
    char scope[128];
    struct buffer text;
};

/* `signer` starts as zero. Free it after a failure too. */
MUST_USE bool signer_init(struct signer *signer, const struct endpoint *endpoint,
                          rekey_error *error);
void signer_free(struct signer *signer);

void signer_set_credentials(struct signer *signer, const struct credentials *credentials);

/* Sets the exchange's address and all its headers. Fails only for lack of memory. */
MUST_USE bool signer_sign(struct signer *signer, const char *operation, time_t now,
                          struct http_exchange *exchange);
