/* An AWS config file gives sections of one-line settings, or else the number of a line in it. */
#include "fuzz.h"

#include "aws/ini.h"

static void check_section(json_t *section) {
    const char *name;
    json_t *value;
    REQUIRE(json_is_object(section));
    json_object_foreach(section, name, value) {
        REQUIRE(json_is_string(value) && !strchr(json_string_value(value), '\n'));
        REQUIRE(!strpbrk(name, "\nABCDEFGHIJKLMNOPQRSTUVWXYZ"));
    }
}

/* The file holds secrets, so a message is one of a few fixed texts. */
static void check_message(const char *message, struct slice text) {
    size_t lines = 1;
    for (size_t i = 0; i < text.size; i++)
        lines += text.data[i] == '\n';
    char *rest;
    size_t line = strtoul(message, &rest, 10);
    REQUIRE(line >= 1 && line <= lines);
    REQUIRE(strcmp(rest, ": expected ] after the section's name") == 0 ||
            strcmp(rest, ": expected [section] or name = value") == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct slice text = {(const char *)data, size};
    json_t *sections = json_object();
    rekey_error error;
    if (!ini_parse(text, sections, &error))
        check_message(error.message, text);
    for (void *at = json_object_iter(sections); at; at = json_object_iter_next(sections, at))
        check_section(json_object_iter_value(at));
    json_decref(sections);
    return 0;
}
