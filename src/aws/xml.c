/* An element is a JSON object, with an array for each name among its children. */
#include "aws/xml.h"

#include "base/buffer.h"

#include <expat.h>

#define TEXT "#text" /* no element can have this name */

struct builder {
    XML_Parser parser;
    json_t *open[16]; /* the tree, and the elements that have not ended */
    size_t depth;
    struct buffer text; /* since the last tag */
    bool failed;
};

static void give_up(struct builder *builder) {
    builder->failed = true;
    XML_StopParser(builder->parser, XML_FALSE);
}

static json_t *add_child(json_t *parent, const char *name) {
    if (!json_object_get(parent, name) && json_object_set_new(parent, name, json_array()) != 0)
        return NULL;
    json_t *child = json_object();
    return json_array_append_new(json_object_get(parent, name), child) == 0 ? child : NULL;
}

static void begin_element(void *context, const char *name, const char **attributes) {
    (void)attributes;
    struct builder *builder = context;
    bool fits = builder->depth + 1 < COUNT_OF(builder->open);
    json_t *child = fits ? add_child(builder->open[builder->depth], name) : NULL;
    if (child)
        builder->open[++builder->depth] = child;
    else
        give_up(builder);
    buffer_clear(&builder->text);
}

static void end_element(void *context, const char *name) {
    (void)name;
    struct builder *builder = context;
    if (builder->failed)
        return;
    struct slice text = buffer_slice(&builder->text);
    if (builder->text.failed || json_object_set_new(builder->open[builder->depth--], TEXT,
                                                    json_stringn(text.data, text.size)) != 0)
        give_up(builder);
    buffer_clear(&builder->text);
}

static void add_text(void *context, const char *text, int size) {
    buffer_append(&((struct builder *)context)->text, text, (size_t)size);
}

static void refuse_dtd(void *context, const char *name, const char *system_id,
                       const char *public_id, int has_subset) {
    (void)name, (void)system_id, (void)public_id, (void)has_subset;
    give_up(context);
}

json_t *xml_parse(struct slice text) {
    struct builder builder = {.parser = XML_ParserCreate(NULL), .open = {json_object()}};
    bool ok = builder.parser && builder.open[0];
    if (ok) {
        XML_SetUserData(builder.parser, &builder);
        XML_SetElementHandler(builder.parser, begin_element, end_element);
        XML_SetCharacterDataHandler(builder.parser, add_text);
        XML_SetStartDoctypeDeclHandler(builder.parser, refuse_dtd);
        ok = XML_Parse(builder.parser, text.data, (int)text.size, XML_TRUE) == XML_STATUS_OK;
    }
    XML_ParserFree(builder.parser);
    buffer_free(&builder.text);
    if (!ok)
        json_decref(builder.open[0]);
    return ok ? builder.open[0] : NULL;
}

const json_t *xml_children(const json_t *element, const char *name) {
    return json_object_get(element, name);
}

const json_t *xml_child(const json_t *element, const char *name) {
    return json_array_get(xml_children(element, name), 0);
}

const char *xml_text(const json_t *element, const char *name) {
    const char *text = json_string_value(json_object_get(xml_child(element, name), TEXT));
    return text ? text : "";
}
