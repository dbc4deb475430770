/* The dialect of INI in the AWS config and credentials files. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#include <jansson.h>

/* Adds each section to `sections`, as an object of strings. A setting that is indented under
 * another is named "outer.inner". A message starts with the line's number, and quotes nothing. */
MUST_USE bool ini_parse(struct slice text, json_t *sections, rekey_error *error);
