/* libarchive, loaded when it is first needed. Linked in the usual way it would bring libxml2, ICU
 * and the C++ runtime to every start of the program. */
#pragma once

#include "base/error.h"

#include <archive.h>
#include <archive_entry.h>

#define LIBARCHIVE_CALLS(CALL)             \
    CALL(entry_filetype)                   \
    CALL(entry_pathname)                   \
    CALL(error_string)                     \
    CALL(filter_bytes)                     \
    CALL(filter_count)                     \
    CALL(read_data)                        \
    CALL(read_free)                        \
    CALL(read_new)                         \
    CALL(read_next_header)                 \
    CALL(read_open)                        \
    CALL(read_set_seek_callback)           \
    CALL(read_support_filter_bzip2)        \
    CALL(read_support_filter_xz)           \
    CALL(read_support_format_empty)        \
    CALL(read_support_format_raw)          \
    CALL(read_support_format_zip_seekable) \
    CALL(read_support_format_zip_streamable)

/* Each function under its name without "archive_". */
extern struct libarchive {
#define DECLARE(name) __typeof__(archive_##name) *(name);
    LIBARCHIVE_CALLS(DECLARE)
#undef DECLARE
} libarchive;

/* Thread-safe. */
MUST_USE bool libarchive_load(rekey_error *error);
