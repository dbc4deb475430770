/* Between jansson and rekey's own types. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* As json_loadb(), which when short of memory may drop a character and carry on. This gives NULL
 * instead, with errno ENOMEM. */
json_t *json_parse(struct slice text, size_t flags);

/* `flags` are those of json_dumps(). A NULL value counts as memory having run out. */
MUST_USE bool json_append_text(struct buffer *text, const json_t *value, size_t flags,
                               rekey_error *error);

/* A JSON string for a path or message that may hold any bytes; null for NULL. */
json_t *json_escaped(const char *text);

/* These consume both values, and give the first with the second in it. Without memory, or if either
 * is NULL, they give NULL: so a series needs one check. */
json_t *json_with_item(json_t *array, json_t *item);
json_t *json_with_member(json_t *object, const char *key, json_t *value);

/* A member that is absent or of another type reads as 0, or as "". */
static inline uint64_t count_in(const json_t *object, const char *key) {
    json_int_t count = json_integer_value(json_object_get(object, key));
    return count > 0 ? (uint64_t)count : 0;
}

static inline const char *text_in(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
