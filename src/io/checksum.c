#include "io/checksum.h"

#include <openssl/evp.h>

bool checksum_start(struct checksum *checksum, rekey_error *error) {
    checksum->state = EVP_MD_CTX_new();
    return (checksum->state && EVP_DigestInit(checksum->state, EVP_sha256())) || FAIL_MEMORY(error);
}

void checksum_add(struct checksum *checksum, struct slice bytes) {
    if (checksum->state)
        EVP_DigestUpdate(checksum->state, bytes.data, bytes.size);
}

struct checksum_text checksum_finish(struct checksum *checksum) {
    struct checksum_text result = {""};
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    if (checksum->state)
        EVP_DigestFinal_ex(checksum->state, digest, &size);
    for (size_t i = 0; i < size; i++)
        snprintf(result.text + 2 * i, 3, "%02x", digest[i]);
    EVP_MD_CTX_free(checksum->state);
    checksum->state = NULL;
    return result;
}
