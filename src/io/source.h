/* The text of an input: unpacked if its name calls for it, and turned into UTF-8 if it has a UTF-16
 * byte-order mark or a named encoding. Any other bytes pass through. */
#pragma once

#include "io/formats.h"

#include <iconv.h>

#define BYTE_ORDER_MARK SLICE("\xef\xbb\xbf")

/* For messages. */
#define USUAL_ENCODINGS \
    "windows-1252, windows-1250, windows-1251, SHIFT_JIS, GB18030, BIG5 or EUC-KR"

struct source {
    struct input input;

    const struct codec *codec; /* or NULL */
    void *unpacker;            /* made at the first read of each pass */

    const char *encoding; /* NULL if the bytes pass through */
    iconv_t converter;
    struct buffer encoded;
    size_t encoded_used;
};

bool encoding_is_known(const char *name);

/* A byte-order mark overrules `encoding`, which may be NULL. Call source_close() even after a
 * failure. */
MUST_USE bool source_open(struct source *source, struct location location, const char *encoding,
                          const struct runtime *runtime, rekey_error *error);

/* Appends up to about `size` bytes; none means the end. Messages do not name the file. */
MUST_USE bool source_read(struct source *source, struct buffer *text, size_t size,
                          rekey_error *error);

bool source_has_stalled(const struct source *source);

/* As input_rewind(). */
void source_rewind(struct source *source, bool last);

void source_close(struct source *source);
