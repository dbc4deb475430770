/* The forms that a file may have besides plain text, known by its name or its first bytes. */
#pragma once

#include "io/codecs/codec.h"

/* The codec that the name calls for, or NULL. */
const struct codec *format_codec(const char *name);

/* What the output of this input is called in a folder: without an ending that is only read. */
struct slice format_output_name(const char *name);

/* It is wrong usage to name an output for a format that it would not have. */
MUST_USE bool format_check_output_name(const char *name, rekey_error *error);

/* Such a file would pass for text, with its own header in the first cell. */
bool format_is_tar(const char *name);

/* Fails, naming what it is, if the first bytes of a text show that it is none. */
MUST_USE bool format_check_is_text(struct slice start, rekey_error *error);
