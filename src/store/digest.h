/* Tells sets of mappings apart, in whatever order they are read. It is part of a stored format. */
#pragma once

#include "base/text.h"
#include "store/mapping.h"

/* A zeroed digest is that of no mappings. */
struct mapping_digest {
    uint64_t count;
    uint64_t sum; /* of a hash of each mapping */
};

void mapping_digest_add(struct mapping_digest *digest, const struct mapping *mapping);

/* The count, a dash, and the sum in hexadecimal. */
struct short_text mapping_digest_text(struct mapping_digest digest);
