/* The SHA-256 of bytes as they pass. A zeroed checksum is off, and ignores them. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct checksum {
    struct evp_md_ctx_st *state;
};

/* Hexadecimal; empty if the checksum was off. */
struct checksum_text {
    char text[65];
};

MUST_USE bool checksum_start(struct checksum *checksum, rekey_error *error);
void checksum_add(struct checksum *checksum, struct slice bytes);

/* Also frees it, and leaves it off. */
struct checksum_text checksum_finish(struct checksum *checksum);
