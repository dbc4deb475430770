/* inih does not fit these files: it cuts section names at 49 bytes, cannot tell nested settings
 * from indented ones, and takes a line as long as a session token only by way of process-wide
 * variables, which a library must leave alone. */
#include "aws/ini.h"

#include <stdio.h>

struct parser {
    json_t *sections;
    json_t *section;
    struct slice outer; /* the last setting that was not nested */
    size_t outer_indent;
};

static struct slice take_line(struct slice *text) {
    const char *end = memchr(text->data, '\n', text->size);
    struct slice line = end ? slice_between(text->data, end) : *text;
    *text = slice_from(*text, line.size + (end != NULL));
    line.size -= slice_ends_with(line, SLICE("\r"));
    return line;
}

/* [profile   "two words"] is named: profile two words */
static bool begin_section(struct parser *parser, struct slice line, rekey_error *error) {
    const char *end = memchr(line.data, ']', line.size);
    if (!end)
        return FAIL(error, "expected ] after the section's name");
    struct slice given = slice_trim(slice_between(line.data + 1, end));
    char name[512];
    size_t size = 0;
    for (size_t i = 0; i < given.size && size < sizeof name; i++) {
        char c = given.data[i];
        if (c != '"' && c != '\'' && !(c == ' ' && size && name[size - 1] == ' '))
            name[size++] = c;
    }
    parser->outer.size = 0;
    parser->section = json_object_getn(parser->sections, name, size);
    if (parser->section)
        return true;
    parser->section = json_object();
    return json_object_setn_new_nocheck(parser->sections, name, size, parser->section) == 0 ||
           FAIL_MEMORY(error);
}

static bool add_setting(struct parser *parser, struct slice line, size_t indent,
                        rekey_error *error) {
    bool nested = parser->outer.size && indent > parser->outer_indent;
    size_t split = 0;
    while (split < line.size && line.data[split] != '=' && line.data[split] != ':')
        split++;
    if (!parser->section || split == line.size)
        return nested || FAIL(error, "expected [section] or name = value");

    struct slice key = slice_trim(slice_head(line, split));
    struct slice value = slice_trim(slice_from(line, split + 1));
    char name[256];
    if (nested) {
        snprintf(name, sizeof name, "%.*s.%.*s", SLICE_ARGS(parser->outer), SLICE_ARGS(key));
    } else {
        snprintf(name, sizeof name, "%.*s", SLICE_ARGS(key));
        parser->outer = key;
        parser->outer_indent = indent;
    }
    for (char *c = name; *c; c++)
        *c = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
    json_t *string = json_stringn_nocheck(value.data, value.size);
    return json_object_set_new_nocheck(parser->section, name, string) == 0 || FAIL_MEMORY(error);
}

bool ini_parse(struct slice text, json_t *sections, rekey_error *error) {
    struct parser parser = {.sections = sections};
    if (slice_starts_with(text, SLICE("\xef\xbb\xbf")))
        text = slice_from(text, 3);
    for (size_t number = 1; text.size; number++) {
        struct slice whole = take_line(&text), line = slice_trim(whole);
        if (!line.size || line.data[0] == '#' || line.data[0] == ';')
            continue;
        if (!(line.data[0] == '['
                  ? begin_section(&parser, line, error)
                  : add_setting(&parser, line, (size_t)(line.data - whole.data), error))) {
            error_prefix(error, "%zu: ", number);
            return false;
        }
    }
    return true;
}
