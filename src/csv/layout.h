/* What a survey has found out about a file: all that a cursor needs to tell its rows apart. */
#pragma once

#include "base/vector.h"
#include "csv/header.h"
#include "csv/quoting.h"

struct layout {
    const char *name; /* for messages */
    struct csv_header header;
    struct quoting quoting;
    bool trailing_delimiter;  /* rows end in one, and the header was given a last column for it */
    uint64_t footer_line;     /* where the footer starts */
    VECTOR(size_t) wanted;    /* the column that each wanted name matched */
    uint32_t name_hints[256]; /* by first letter, the lengths of the header's names */
};

/* A name's first letter and its length as one bit, which rule out nearly every cell at once. */
struct name_hint {
    uint8_t letter;
    uint32_t length;
};

static inline struct name_hint name_hint(struct slice name) {
    const uint8_t lower_case = 0x20;
    return (struct name_hint){name.size ? (uint8_t)name.data[0] | lower_case : 0,
                              UINT32_C(1) << name.size % 32};
}
