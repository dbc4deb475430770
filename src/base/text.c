#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unictype.h>
#include <unistr.h>

bool text_is_utf8(struct slice text) {
    return u8_check((const uint8_t *)text.data, text.size) == NULL;
}

bool is_safe_to_show(uint32_t character) {
    if (character < 0x80)
        return character >= ' ' && character != 0x7f;
    return !uc_is_cntrl(character) && !uc_is_property_bidi_control(character);
}

/* Also escapes `special`. Returns the length. */
static size_t escape(struct slice text, ucs4_t special, char *copy, size_t size) {
    const size_t longest_step = 4;
    size_t used = 0;
    while (text.size && used + longest_step + sizeof "..." <= size) {
        ucs4_t character;
        int length = u8_mbtouc(&character, (const uint8_t *)text.data, text.size);
        bool is_stray = character == 0xfffd && !slice_starts_with(text, SLICE("\xef\xbf\xbd"));
        if (!is_stray && is_safe_to_show(character) && character != special) {
            for (int i = 0; i < length; i++)
                copy[used++] = text.data[i];
            text = slice_from(text, (size_t)length);
        } else {
            used += (size_t)snprintf(copy + used, size - used, "\\x%02x", (uint8_t)*text.data);
            text = slice_from(text, 1);
        }
    }
    return (size_t)(stpcpy(copy + used, text.size ? "..." : "") - copy);
}

void text_escape(struct slice text, char *copy, size_t size) {
    escape(text, '\0', copy, size);
}

struct long_text escaped(const char *text) {
    struct long_text result;
    text_escape(slice_of(text), result.text, sizeof result.text);
    return result;
}

struct short_text phrase(const char *format, ...) {
    struct short_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

struct short_text shown(struct slice text) {
    struct short_text result;
    text_escape(text, result.text, sizeof result.text);
    return result;
}

struct short_text quoted(struct slice text) {
    struct short_text result = {"\""};
    size_t length = escape(text, '"', result.text + 1, sizeof result.text - 2);
    result.text[length + 1] = '"';
    return result;
}

void text_remove_quoted(char *message) {
    char *first = strchr(message, '"');
    if (!first)
        return;
    /* A message that was cut short may end within a cell. */
    const char *rest =
        slice_ends_with(slice_of(first), SLICE("...")) ? "" : strrchr(first + 1, '"');
    if (rest)
        memmove(first + 1, rest, strlen(rest) + 1);
}

struct short_text grouped(uint64_t number) {
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number);
    struct short_text result;
    char *next = result.text;
    for (int i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    *next = '\0';
    return result;
}

struct short_text counted(uint64_t count, const char *noun) {
    return phrase("%s %s%s", grouped(count).text, noun, plural(count));
}
