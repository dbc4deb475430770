/* For the targets that read a file of pages. */
#pragma once

#include "fuzz.h"

#include <sys/mman.h>

/* The input gives only the start of each page, so that a short one can make a whole tree. */
#define PIECE_BYTES 200

static inline struct slice take_piece(struct slice *input) {
    struct slice piece = slice_head(*input, PIECE_BYTES);
    *input = slice_from(*input, piece.size);
    return piece;
}

static inline int create_file(void) {
    int descriptor = memfd_create("pages", MFD_CLOEXEC);
    REQUIRE(descriptor >= 0);
    return descriptor;
}
