/* The XML that AWS answers in, which has neither attributes of use nor mixed content. */
#pragma once

#include "base/slice.h"

#include <jansson.h>

/* Gives a tree for the calls below, to be released with json_decref(); the document's one element
 * is its only child. NULL if the text is not well-formed, has a DTD or is nested absurdly. */
json_t *xml_parse(struct slice text);

/* These accept NULL. */

/* A JSON array of the children of that name, or NULL. */
const json_t *xml_children(const json_t *element, const char *name);

/* The first of them, or NULL. */
const json_t *xml_child(const json_t *element, const char *name);

/* Its text, or "". */
const char *xml_text(const json_t *element, const char *name);
