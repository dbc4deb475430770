/* Text from users, made safe to show, and numbers made easy to read. */
#pragma once

#include "base/slice.h"

#include <limits.h>

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Where the first digit of a hash stands cannot be foreseen, so the first eight take one branch. */
static inline bool has_digit(struct slice text) {
    bool found = false;
    for (size_t i = 0; text.size >= 8 && i < 8; i++)
        found |= is_digit(text.data[i]);
    for (size_t i = 0; !found && i < text.size; i++)
        found = is_digit(text.data[i]);
    return found;
}

static inline bool same_text(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

bool text_is_utf8(struct slice text);

/* False for a character that a terminal would obey, or that reorders the text around it. */
bool is_safe_to_show(uint32_t character);

/* Copies `text` as a string, with control characters and stray bytes as \xNN. What does not fit in
 * `size` (at least 16) ends in "...". Escaping twice changes nothing. */
void text_escape(struct slice text, char *copy, size_t size);

/* A whole path or message, escaped. Like a short_text, it is for use within one expression. */
struct long_text {
    char text[2 * PATH_MAX];
};

struct long_text escaped(const char *text);

/* Small strings returned by value, for use within one expression: printf("%s", shown(x).text). */
struct short_text {
    char text[96];
};

PRINTF_LIKE(1) struct short_text phrase(const char *format, ...);

/* The start of a name, escaped. */
struct short_text shown(struct slice text);

/* The start of a cell, escaped and in double quotes. Messages show users' data only in this way,
 * which lets the report leave it out. */
struct short_text quoted(struct slice text);

/* Removes all between a message's first and last double quote. Going by pairs would keep the cells
 * and drop the rest, once a file's name held a quote. */
void text_remove_quoted(char *message);

/* "1,234,567" */
struct short_text grouped(uint64_t number);

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

/* "1 row", "1,234 rows" */
struct short_text counted(uint64_t count, const char *noun);
