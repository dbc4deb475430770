#include "store/digest.h"

#include <inttypes.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

void mapping_digest_add(struct mapping_digest *digest, const struct mapping *mapping) {
    XXH128_hash_t id = XXH3_128bits(mapping->id, mapping->id_size);
    const struct {
        uint64_t numbers[3];
        struct uuid uuid;
    } all = {{htole64(mapping->kind), htole64(id.low64), htole64(id.high64)}, mapping->uuid};
    digest->sum += XXH3_64bits(&all, sizeof all);
    digest->count++;
}

struct short_text mapping_digest_text(struct mapping_digest digest) {
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%" PRIu64 "-%016" PRIx64, digest.count, digest.sum);
    return result;
}
