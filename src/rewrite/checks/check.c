#include "rewrite/checks/check.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

bool inquiry_overrule(struct inquiry *inquiry) {
    if (inquiry->allowed && !inquiry->overruled)
        inquiry->closed = inquiry->overruled = true;
    return inquiry->allowed;
}

bool inquiry_raise(struct inquiry *inquiry, rekey_error *error, uint64_t line, const char *format,
                   ...) {
    if (inquiry_overrule(inquiry))
        return true;
    char evidence[1500]; /* leaves room for the way out */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(evidence, sizeof evidence, format, arguments);
    va_end(arguments);
    return FAIL(error, "%s:%" PRIu64 ": %s. If all is as it should be, add --allow %s",
                inquiry->subject->layout->name, line, evidence, inquiry->check->name);
}

bool subject_has_pattern(const struct subject *subject, size_t index) {
    return subject->plan && subject->plan->ids->items[index].pattern;
}

const struct kind *subject_kind(const struct subject *subject, size_t index) {
    static const struct kind ANY_TEXT = {.rule = REKEY_TEXT};
    return subject->plan && !subject_has_pattern(subject, index)
               ? subject->plan->ids->items[index].kind
               : &ANY_TEXT;
}

bool row_is_like_data(const struct subject *subject, const struct csv_chunk *chunk,
                      const struct csv_row *row) {
    const struct layout *layout = subject->layout;
    uint32_t ends[CSV_MAX_COLUMNS];
    if (csv_split(chunk, row, ends, CSV_MAX_COLUMNS) != layout->header.column_count)
        return false;
    bool has_id = false;
    for (size_t i = 0; i < subject->id_count; i++) {
        struct slice id, cell = csv_cell(chunk, row, ends, layout->wanted.items[i]);
        enum id_verdict verdict = id_from_cell(subject_kind(subject, i), cell_content(cell), &id);
        if (verdict == ID_GOOD && has_digit(id) && !memchr(id.data, ' ', id.size))
            has_id = true;
        else if (verdict != ID_MISSING && !subject_has_pattern(subject, i))
            return false;
    }
    return has_id;
}

struct short_text name_words(struct slice name) {
    struct short_text words = {"_"};
    char *next = words.text + 1;
    const unsigned char *at = (const unsigned char *)name.data;
    for (size_t i = 0; i < name.size && next < words.text + sizeof words.text - 3; i++) {
        bool in_word = isalnum(at[i]) || at[i] >= 0x80;
        if (next[-1] != '_' && (!in_word || (isupper(at[i]) && islower(at[i - 1]))))
            *next++ = '_';
        if (in_word)
            *next++ = (char)tolower(at[i]);
    }
    if (next[-1] != '_')
        *next = '_';
    return words;
}
