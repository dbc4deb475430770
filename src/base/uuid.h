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

typedef int8_t sixteen_bytes __attribute__((vector_size(16)));

static inline sixteen_bytes hexadecimal_digits(sixteen_bytes bytes) {
    bytes &= 0x0f;
    return bytes + '0' + ((bytes > 9) & ('a' - '0' - 10));
}

/* Writes 36 lower-case characters and a NUL. */
static inline void uuid_write_text(const struct uuid *uuid, char *text) {
    sixteen_bytes bytes;
    memcpy(&bytes, uuid, sizeof bytes);
    sixteen_bytes high = hexadecimal_digits(bytes >> 4), low = hexadecimal_digits(bytes);
    const sixteen_bytes halves[] = {
        __builtin_shufflevector(high, low, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
        __builtin_shufflevector(high, low, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15,
                                31)};
    const char *digits = (const char *)halves;
    memcpy(text, digits, 8);
    memcpy(text + 9, digits + 8, 4);
    memcpy(text + 14, digits + 12, 4);
    memcpy(text + 19, digits + 16, 4);
    memcpy(text + 24, digits + 20, 4);
    memcpy(text + 28, digits + 24, 8);
    text[8] = text[13] = text[18] = text[23] = '-';
    text[UUID_TEXT_SIZE] = '\0';
}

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
