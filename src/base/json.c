#include "base/json.h"

#include "base/text.h"

#include <errno.h>
#include <limits.h>

/* jansson clears errno at each number. So it is given the text only up to the next quote, and errno
 * is looked at each time that it asks for more. */
static size_t give_text(void *room, size_t size, void *context) {
    struct slice *rest = context;
    if (errno == ENOMEM)
        return (size_t)-1;
    size = size_min(size, rest->size);
    const char *end = memccpy(room, rest->data, '"', size);
    size = end ? (size_t)(end - (char *)room) : size;
    *rest = slice_from(*rest, size);
    return size;
}

json_t *json_parse(struct slice text, size_t flags) {
    errno = 0;
    json_t *value = json_load_callback(give_text, &text, flags, NULL);
    if (errno != ENOMEM)
        return value;
    json_decref(value);
    errno = ENOMEM;
    return NULL;
}

static int append_part(const char *part, size_t size, void *text) {
    buffer_append(text, part, size);
    return 0;
}

bool json_append_text(struct buffer *text, const json_t *value, size_t flags, rekey_error *error) {
    return json_dump_callback(value, append_part, text, flags) == 0 ? buffer_check(text, error)
                                                                    : FAIL_MEMORY(error);
}

json_t *json_escaped(const char *text) {
    return text ? json_string(escaped(text).text) : json_null();
}

json_t *json_with_item(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *json_with_member(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}
