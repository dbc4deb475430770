#include "store/seed.h"

#include "store/table/items.h"

/* jansson would take ten times as long as the rest of the export. */
static void append_escaped(struct buffer *lines, struct slice text) {
    const char *plain = text.data, *end = text.data + text.size;
    for (const char *at = plain; at < end; at++)
        if ((uint8_t)*at < ' ' || *at == '"' || *at == '\\') {
            buffer_append_slice(lines, slice_between(plain, at));
            buffer_printf(lines, *at < ' ' ? "\\u%04x" : "\\%c", *at);
            plain = at + 1;
        }
    buffer_append_slice(lines, slice_between(plain, end));
}

static void append_item(struct buffer *lines, struct slice key, struct slice attribute,
                        struct slice value) {
    buffer_append_slice(lines, SLICE("{\"Item\":{\"" OLD_ID "\":{\"S\":\""));
    append_escaped(lines, key);
    buffer_append_slice(lines, SLICE("\"},\""));
    buffer_append_slice(lines, attribute);
    buffer_append_slice(lines, SLICE("\":{\"S\":\""));
    append_escaped(lines, value);
    buffer_append_slice(lines, SLICE("\"}}}\n"));
}

bool seed_append_settings(struct buffer *lines, const struct settings *settings,
                          struct mapping_digest digest, rekey_error *error) {
    struct buffer text = {0};
    bool ok = settings_copy(settings, mapping_digest_text(digest).text, &text, error);
    append_item(lines, slice_of(settings_key(1).text), SLICE(SETTINGS), buffer_slice(&text));
    buffer_free(&text);
    return ok;
}

void seed_append_mapping(struct buffer *lines, const struct settings *settings,
                         const struct mapping *mapping) {
    struct item_key room;
    rekey_uuid uuid = uuid_text(&mapping->uuid);
    append_item(lines, item_key_of(settings, mapping, &room), SLICE(NEW_ID),
                (struct slice){uuid.text, UUID_TEXT_SIZE});
}
