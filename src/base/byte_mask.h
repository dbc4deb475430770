/* Which of 64 bytes are a given one, as a bit for each. */
#pragma once

#include "base/common.h"

#include <simde/x86/sse2.h>

enum {
    MASK_BYTES = 64
};

static inline uint64_t byte_mask_portable(const char *bytes, char wanted) {
    uint64_t mask = 0;
    for (int at = 0; at < MASK_BYTES; at += 16) {
        simde__m128i equal =
            simde_mm_cmpeq_epi8(simde_mm_loadu_si128(bytes + at), simde_mm_set1_epi8(wanted));
        mask |= (uint64_t)(uint16_t)simde_mm_movemask_epi8(equal) << at;
    }
    return mask;
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static inline uint64_t byte_mask_avx2(const char *bytes,
                                                                      char wanted) {
    typedef char half __attribute__((vector_size(32), aligned(1), may_alias));
    const half *halves = (const half *)bytes;
    return (uint32_t)__builtin_ia32_pmovmskb256((half)(halves[0] == wanted)) |
           (uint64_t)(uint32_t)__builtin_ia32_pmovmskb256((half)(halves[1] == wanted)) << 32;
}
#endif

/* For a HOT_LOOP, in which it costs no call. */
static inline uint64_t byte_mask(const char *bytes, char wanted) {
#ifdef __x86_64__
    if (__builtin_expect(__builtin_cpu_supports("avx2"), true))
        return byte_mask_avx2(bytes, wanted);
#endif
    return byte_mask_portable(bytes, wanted);
}
