#include "rewrite/checks/mentions.h"

#include "base/text.h"

#include <ctype.h>

enum {
    DIGITS_MIN = 4,
    PREFIX_MAX = 4, /* as in SO-70964 */
    GAP_MAX = 6     /* as in ""order"": ""70964"" */
};

/* A purchase order is no order. */
static const char *const QUALIFIERS[] = {"purchase", "work",     "sort",    "display",  "money",
                                         "standing", "min",      "minimum", "max",      "maximum",
                                         "average",  "supplier", "vendor",  "external", "erp",
                                         "transfer", "delivery", "service", NULL};

static const char *const LABELS[] = {"id", "no", "nr", "number", NULL};

static bool is_letter(char byte) {
    return isalpha((unsigned char)byte);
}

static bool is_gap(char byte) {
    return byte && strchr(" #:=/_-.\"'", byte);
}

static size_t leading(struct slice text, bool (*fits)(char), size_t most) {
    size_t size = 0;
    while (size < size_min(text.size, most) && fits(text.data[size]))
        size++;
    return size;
}

static struct slice after_gap(struct slice text) {
    return slice_from(text, leading(text, is_gap, GAP_MAX));
}

static bool is_among(struct slice word, const char *const *words) {
    while (*words &&
           !(strlen(*words) == word.size && strncasecmp(*words, word.data, word.size) == 0))
        words++;
    return *words;
}

static bool starts_with_name(struct slice text, struct slice name) {
    size_t same = 0;
    while (same < size_min(text.size, name.size) &&
           (tolower((unsigned char)text.data[same]) == name.data[same] ||
            (name.data[same] == '_' && is_gap(text.data[same]))))
        same++;
    return same == name.size;
}

/* Whether a name after this text is a word of its own, with its usual meaning. */
static bool leaves_name_alone(struct slice before) {
    if (!before.size)
        return true;
    const char *end = before.data + before.size - 1, *start = end;
    if (!strchr(" _-", *end))
        return !is_letter(*end);
    while (start > before.data && is_letter(start[-1]))
        start--;
    return !is_among(slice_between(start, end), QUALIFIERS);
}

/* Round numbers, years, and the first part of 1250.75 or 2024-05-01. */
static bool may_be_no_id(struct slice digits, struct slice rest) {
    bool is_year = digits.size == 4 && (slice_starts_with(digits, SLICE("19")) ||
                                        slice_starts_with(digits, SLICE("20")));
    bool goes_on = (rest.size && is_letter(rest.data[0])) ||
                   (rest.size > 1 && strchr(".,-/:", rest.data[0]) && is_digit(rest.data[1]));
    return digits.size < DIGITS_MIN || slice_ends_with(digits, SLICE("00")) || is_year || goes_on;
}

/* `text` follows the name. Empty if no ID does. */
static struct slice id_after_name(struct slice text) {
    text = slice_from(text, slice_starts_with(text, SLICE("s/")));
    text = after_gap(text);
    struct slice label = slice_head(text, leading(text, is_letter, SIZE_MAX));
    if (is_among(label, LABELS))
        text = after_gap(slice_from(text, label.size));
    size_t prefix = leading(text, is_letter, PREFIX_MAX);
    prefix += prefix && prefix < text.size && text.data[prefix] == '-';
    struct slice rest = slice_from(text, prefix);
    struct slice digits = slice_head(rest, leading(rest, is_digit, SIZE_MAX));
    bool is_id = !may_be_no_id(digits, slice_from(rest, digits.size));
    return slice_head(text, is_id ? prefix + digits.size : 0);
}

static size_t next_initial(struct slice text, size_t at, char initial) {
    while (at < text.size && (text.data[at] | 0x20) != initial)
        at++;
    return at;
}

struct slice mention_next(struct slice text, const struct kind *kind, size_t *offset) {
    struct slice name = slice_of(kind->name), id = {0};
    for (; !id.size &&
           (*offset = next_initial(text, *offset, name.data[0])) + name.size + DIGITS_MIN <=
               text.size;
         ++*offset)
        if (starts_with_name(slice_from(text, *offset), name) &&
            leaves_name_alone(slice_head(text, *offset)))
            id = id_after_name(slice_from(text, *offset + name.size));
    return id;
}
