/* A function that can fail returns false and fills in the rekey_error that it takes last.
 * Messages say where, what, and what to try. They are escaped here, so they may quote any input. */
#pragma once

#include "base/common.h"

#include <rekey/rekey.h>

PRINTF_LIKE(3) void error_set(rekey_error *error, rekey_status status, const char *format, ...);

/* REKEY_FAILED, with the text of errno after the message. */
PRINTF_LIKE(2) void error_set_errno(rekey_error *error, const char *format, ...);

/* Puts a place, such as "orders.csv:12: ", before the message. */
PRINTF_LIKE(2) void error_prefix(rekey_error *error, const char *format, ...);

/* The same for a place that is at fault, and so not for an interruption. */
#define error_blame(error, ...) \
    ((error)->status == REKEY_INTERRUPTED ? (void)0 : error_prefix(error, __VA_ARGS__))

/* Fails with `kept` if that holds a failure, such as another thread's. */
MUST_USE static inline bool error_check_kept(const rekey_error *kept, rekey_error *error) {
    if (kept->status)
        *error = *kept;
    return !kept->status;
}

/* For a step that runs even after a failure: where its error goes, so that the first one is kept.
 *     ok = close_it(KEEP_FIRST(ok, error)) && ok; */
#define KEEP_FIRST(ok, error) ((ok) ? (error) : &(rekey_error){0})

/* For `return FAIL(...)`. Macros, so that analysers can see that the value is false. */
#define FAIL(error, ...) (error_set(error, REKEY_FAILED, __VA_ARGS__), false)
#define FAIL_AS(error, status, ...) (error_set(error, status, __VA_ARGS__), false)
#define FAIL_ERRNO(error, ...) (error_set_errno(error, __VA_ARGS__), false)
#define FAIL_MEMORY(error) FAIL(error, "out of memory")
