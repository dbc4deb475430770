/* UUIDs, and the one source of randomness. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

enum {
    UUID_TEXT_SIZE = 36
};

struct uuid {
    unsigned char bytes[16];
};

/* Makes version 4 UUIDs of random bytes. */
void uuids_set_version(struct uuid *uuids, size_t count);

/* Version 4 UUIDs from OpenSSL's generator. Asking for many at once is far cheaper. */
MUST_USE bool uuids_generate(struct uuid *uuids, size_t count, rekey_error *error);

/* Writes 36 lower-case characters and a NUL. */
void uuid_write_text(const struct uuid *uuid, char *text);

static inline rekey_uuid uuid_text(const struct uuid *uuid) {
    rekey_uuid result;
    uuid_write_text(uuid, result.text);
    return result;
}

/* Accepts the 8-4-4-4-12 form, of any version and in either case. */
MUST_USE bool uuid_from_text(struct slice text, struct uuid *uuid);

/* The first UUID anywhere in the text; its `data` is NULL if there is none. */
struct slice uuid_search(struct slice text);

static inline bool uuid_equal(const struct uuid *a, const struct uuid *b) {
    return memcmp(a, b, sizeof *a) == 0;
}
