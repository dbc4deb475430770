/* AWS Signature Version 4. libcurl's own cannot be told the time, and so cannot correct a clock. */
#pragma once

#include "aws/credentials/keys.h"
#include "aws/endpoint.h"

#include <openssl/types.h>

struct digest {
    unsigned char bytes[32];
};

/* Not thread-safe, but for signer_hash(). */
struct signer {
    const struct aws_service *service;
    struct credentials credentials;

    /* What is costly is kept from one request to the next. */
    EVP_MD *sha256;
    EVP_MAC_CTX *mac; /* holds the key for the next two */
    time_t moment;    /* 0 for none */
    struct region region;
    char stamp[sizeof "20270102T030000Z"];
    char scope[128];
    struct buffer text, header_names;
};

/* `signer` starts as zero. Free it after a failure too. */
MUST_USE bool signer_init(struct signer *signer, const struct aws_service *service,
                          rekey_error *error);
void signer_free(struct signer *signer);

void signer_set_credentials(struct signer *signer, const struct credentials *credentials);

/* Apart from signing, since a body may be large and is signed anew for each attempt. */
MUST_USE bool signer_hash(const struct signer *signer, struct slice body, struct digest *digest);

/* Signs the exchange's method, address and all its headers, and adds the headers that say so.
 * Fails only for lack of memory. */
MUST_USE bool signer_sign(struct signer *signer, const struct region *region, time_t now,
                          const struct digest *body, struct http_exchange *exchange);
