/* libuuid's generators fall back to weak randomness without saying so, and its conversions would be
 * much of a translation's time. The tests hold these conversions against its own. */
#include "base/uuid.h"

#include <assert.h>
#include <limits.h>
#include <openssl/rand.h>

void uuids_set_version(struct uuid *uuids, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uuids[i].bytes[6] = (uuids[i].bytes[6] & 0x0f) | 0x40; /* version */
        uuids[i].bytes[8] = (uuids[i].bytes[8] & 0x3f) | 0x80; /* variant */
    }
}

bool uuids_generate(struct uuid *uuids, size_t count, rekey_error *error) {
    assert(count <= INT_MAX / sizeof *uuids);
    if (RAND_bytes((unsigned char *)uuids, (int)(count * sizeof *uuids)) != 1)
        return FAIL(error, "OpenSSL could not supply secure random bytes; check its configuration");
    uuids_set_version(uuids, count);
    return true;
}

bool uuid_from_text(struct slice text, struct uuid *uuid) {
    static const uint8_t DIGIT_AT[] = {0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34};
    /* One more than each digit's value. */
    static const uint8_t DIGITS[256] = {
        ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
    const uint8_t *at = (const uint8_t *)text.data;
    if (text.size != UUID_TEXT_SIZE || at[8] != '-' || at[13] != '-' || at[18] != '-' ||
        at[23] != '-')
        return false;
    unsigned seen = 0;
    for (size_t i = 0; i < sizeof uuid->bytes; i++) {
        unsigned high = DIGITS[at[DIGIT_AT[i]]] - 1U, low = DIGITS[at[DIGIT_AT[i] + 1]] - 1U;
        uuid->bytes[i] = (uint8_t)(high << 4 | low);
        seen |= high | low;
    }
    return seen < 16;
}

struct slice uuid_search(struct slice text) {
    const size_t first_dash = 8;
    for (; text.size >= UUID_TEXT_SIZE; text = slice_from(text, 1))
        if (text.data[first_dash] == '-' &&
            uuid_from_text(slice_head(text, UUID_TEXT_SIZE), &(struct uuid){0}))
            return slice_head(text, UUID_TEXT_SIZE);
    return (struct slice){0};
}
