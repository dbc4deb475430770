/* Reading DynamoDB's JSON. Like jansson's own getters, these accept NULL and any type. */
#pragma once

#include "base/json.h"

/* The item's string attribute, as in {"name": {"S": "..."}}. `data` is NULL if there is none. */
static inline struct slice attribute_string(const json_t *item, const char *name) {
    const json_t *string = json_object_get(json_object_get(item, name), "S");
    return (struct slice){json_string_value(string), json_string_length(string)};
}
