/* The few definitions that every file wants. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* For the loops in which a translation spends its time. Each takes in all that it calls, and is
 * compiled a second time for the processors of the last ten years; the loader picks. That happens
 * before ThreadSanitizer is ready for it. */
#if defined(__x86_64__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define HOT_LOOP __attribute__((flatten, target_clones("default", "arch=x86-64-v3")))
#else
#define HOT_LOOP __attribute__((flatten))
#endif
#define OUT_OF_LINE __attribute__((noinline)) /* for what a HOT_LOOP should not take in */

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

static inline size_t count_bits(uint64_t bits) {
    return (size_t)__builtin_popcountll(bits);
}

/* The number of the lowest bit that is set. There must be one. */
static inline size_t lowest_bit(uint64_t bits) {
    return (size_t)__builtin_ctzll(bits);
}

/* The lowest `count` bits, or all. */
static inline uint64_t bits_below(size_t count) {
    return ((uint64_t)(count < 64) << count % 64) - 1;
}

static inline size_t size_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b) {
    return a > b ? a : b;
}
