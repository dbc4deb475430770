#include "ids/rules.h"

#include "base/text.h"
#include "base/uuid.h"
#include "io/source.h"

#include <strings.h>
#include <unictype.h>
#include <unistr.h>

static size_t digit_span(struct slice text) {
    size_t count = 0;
    while (count < text.size && is_digit(text.data[count]))
        count++;
    return count;
}

/* Removes `prefix` from the start of `text`, if it is there. */
static bool take(struct slice *text, struct slice prefix) {
    bool found = slice_starts_with(*text, prefix);
    if (found)
        *text = slice_from(*text, prefix.size);
    return found;
}

static size_t take_digits(struct slice *text) {
    size_t count = digit_span(*text);
    *text = slice_from(*text, count);
    return count;
}

static bool take_decimal_mark(struct slice *text) {
    return take(text, SLICE(".")) || take(text, SLICE(","));
}

static bool take_sign(struct slice *text) {
    return take(text, SLICE("+")) || take(text, SLICE("-"));
}

static bool is_one_of(struct slice text, const struct slice *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (slice_equal(text, words[i]))
            return true;
    return false;
}

#define NO_BREAK_SPACE SLICE("\xc2\xa0")

/* Text pasted from a web page brings no-break spaces along. */
static struct slice without_padding(struct slice text) {
    for (;;) {
        text = slice_trim(text);
        if (slice_ends_with(text, NO_BREAK_SPACE))
            text.size -= NO_BREAK_SPACE.size;
        else if (!take(&text, NO_BREAK_SPACE))
            return text;
    }
}

/* ="123" and '123 are how people stop a spreadsheet from reading an ID as a number. */
static struct slice without_text_formula(struct slice text) {
    while (text.size >= 3 && slice_ends_with(text, SLICE("\"")) && take(&text, SLICE("=\"")))
        text = without_padding(slice_head(text, text.size - 1));
    return text;
}

/* No store has ever mapped one of these. */
static bool is_never_an_id(struct slice text) {
    const struct slice words[] = {SLICE(""),    SLICE("NULL"), SLICE("null"), SLICE("\\N"),
                                  SLICE("NA"),  SLICE("N/A"),  SLICE("n/a"),  SLICE("NaN"),
                                  SLICE("nan"), SLICE("None")};
    return text.size <= 4 && is_one_of(text, words, COUNT_OF(words));
}

/* Removes a pair of marks from around `text`, if it has one of `pairs`. */
static bool take_around(struct slice *text, const char *pairs) {
    for (; text->size >= 2 && *pairs; pairs += 2) {
        if (text->data[0] == pairs[0] && text->data[text->size - 1] == pairs[1]) {
            *text = (struct slice){text->data + 1, text->size - 2};
            return true;
        }
    }
    return false;
}

/* -, ? and ..., but not ###, which is a number that did not fit its column. */
static bool is_placeholder(struct slice text) {
    for (int count = 0; text.size; count++) {
        ucs4_t mark;
        int length = u8_mbtouc(&mark, (const uint8_t *)text.data, text.size);
        if (count == 3 || mark == '#' ||
            !(mark < 0x80 ? uc_is_punct(mark) : uc_is_property_punctuation(mark)))
            return false;
        text = slice_from(text, (size_t)length);
    }
    return true;
}

bool is_missing_word(struct slice text) {
    const struct slice words[] = {SLICE("\\\\N"), SLICE("<NA>"), SLICE("undefined")};
    if (text.size > SLICE("undefined").size || (text.size && is_digit(text.data[text.size - 1])))
        return false;
    if (is_never_an_id(text) || is_one_of(text, words, COUNT_OF(words)) || is_placeholder(text))
        return true;
    take_around(&text, "()<>[]");
    return text.size == 4 && strncasecmp(text.data, "null", 4) == 0;
}

/* 1.23E+11. Without the exponent's sign it may well be hexadecimal. */
static bool is_scientific(struct slice text) {
    if (!memchr(text.data, '+', text.size) && !memchr(text.data, '-', text.size))
        return false;
    take_sign(&text);
    if (!take_digits(&text) || (take_decimal_mark(&text) && !take_digits(&text)))
        return false;
    return (take(&text, SLICE("E")) || take(&text, SLICE("e"))) && take_sign(&text) &&
           take_digits(&text) && !text.size;
}

/* #N/A, #REF!, #NAME? and their translations; also ####, which fills a column that is too narrow.
 */
static bool is_spreadsheet_error(struct slice text) {
    const struct slice irregular[] = {SLICE("N/A"), SLICE("N/D"), SLICE("N/B"), SLICE("NV"),
                                      SLICE("DIV/0!")};
    if (!take(&text, SLICE("#")) || text.size < 2)
        return false;
    if (is_one_of(text, irregular, COUNT_OF(irregular)))
        return true;
    size_t hashes = 0, capitals = 0;
    for (size_t i = 0; i < text.size; i++) {
        hashes += text.data[i] == '#';
        capitals += (text.data[i] >= 'A' && text.data[i] <= 'Z') || (uint8_t)text.data[i] >= 0x80;
    }
    bool exclaims = slice_ends_with(text, SLICE("!")) || slice_ends_with(text, SLICE("?"));
    return hashes == text.size || (exclaims && capitals == text.size - 1 && capitals >= 3);
}

static bool take_group_mark(struct slice *text) {
    return take_decimal_mark(text) || take(text, SLICE(" ")) || take(text, SLICE("'")) ||
           take(text, NO_BREAK_SPACE) || take(text, SLICE("\xe2\x80\xaf")) /* narrow space */ ||
           take(text, SLICE("\xe2\x80\x99")) /* curly apostrophe */;
}

/* 1,234 and 1.234.567,00, and the Indian 12,34,567. */
static bool is_grouped_number(struct slice text) {
    size_t leading = take_digits(&text);
    if (leading < 1 || leading > 3)
        return false;
    for (size_t group = 0; text.size;) {
        bool comma = text.data[0] == ',', decimal = comma || text.data[0] == '.';
        size_t previous = group;
        if (!take_group_mark(&text) || !(group = take_digits(&text)))
            return false;
        if (!text.size)
            return group == 3 || (previous == 3 && decimal);
        if (group != 3 && !(group == 2 && comma))
            return false;
    }
    return false;
}

/* For 000123 or 123.00 gives "123", and for a zero gives "". */
static bool whole_number(struct slice text, struct slice *digits) {
    *digits = slice_head(text, digit_span(text));
    if (!take_digits(&text))
        return false;
    if (text.size && !(take_decimal_mark(&text) && text.size))
        return false;
    while (take(&text, SLICE("0")))
        ;
    while (take(digits, SLICE("0")))
        ;
    return !text.size;
}

/* The kind's own tokens are matched in any spelling that would be the same ID. */
static bool is_null_token(const struct kind *kind, struct slice id) {
    for (size_t i = 0; i < kind->null_count; i++) {
        struct slice digits;
        if (slice_equal(id, kind->nulls[i]) ||
            (kind->rule != REKEY_TEXT && whole_number(kind->nulls[i], &digits) &&
             slice_equal(id, digits)))
            return true;
    }
    return false;
}

static bool is_printable_ascii(struct slice text) {
    uint8_t highest = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t code = (uint8_t)(text.data[i] - ' ');
        highest = code > highest ? code : highest;
    }
    return highest <= '~' - ' ';
}

static enum id_verdict judge_characters(struct slice text) {
    if (is_printable_ascii(text))
        return ID_GOOD;
    for (size_t at = 0; at < text.size;) {
        ucs4_t character = (uint8_t)text.data[at];
        int length = character < 0x80
                         ? 1
                         : u8_mbtoucr(&character, (const uint8_t *)text.data + at, text.size - at);
        if (length < 0)
            return ID_NOT_UTF8;
        /* U+FEFF is a byte-order mark, left where two files were joined. */
        if (character < 0x20 || (character >= 0x7f && character < 0xa0) || character == 0xfeff)
            return ID_CONTROL_CHARACTER;
        at += (size_t)length;
    }
    return ID_GOOD;
}

static enum id_verdict judge_text(const struct kind *kind, struct slice text) {
    if (text.size > ID_MAX_BYTES)
        return ID_TOO_LONG;
    if (kind->unprefixed && memchr(text.data, '#', text.size)) {
        size_t name = kind_name_span(text);
        if (name && text.data[name] == '#')
            return ID_LIKE_OTHER_KIND;
    }
    return judge_characters(text);
}

static enum id_verdict judge_digits(const struct kind *kind, struct slice digits) {
    if (!digits.size || is_null_token(kind, digits))
        return ID_MISSING;
    return digits.size <= ID_MAX_DIGITS ? ID_GOOD : ID_TOO_MANY_DIGITS;
}

static enum id_verdict judge(const struct kind *kind, bool (*is_missing)(struct slice),
                             struct slice cell, struct slice *id) {
    bool numeric = kind->rule != REKEY_TEXT;
    *id = cell;
    if (numeric && cell.size && cell.data[0] != '0' && digit_span(cell) == cell.size)
        return judge_digits(kind, cell);

    struct slice text = without_padding(cell);
    *id = text = numeric ? without_text_formula(text) : text;
    if (is_missing(text) || is_null_token(kind, text))
        return ID_MISSING;

    struct slice number = text, digits;
    if (numeric)
        take(&number, SLICE("'"));
    if (is_scientific(number) || is_spreadsheet_error(text))
        return ID_DESTROYED;
    if (numeric) {
        bool whole = whole_number(number, &digits);
        if (is_grouped_number(number) && !(whole && !digits.size))
            return ID_LOCALE_NUMBER;
        if (whole) {
            *id = digits;
            return judge_digits(kind, digits);
        }
    }
    enum id_verdict verdict = judge_text(kind, text);
    return verdict == ID_GOOD && kind->rule == REKEY_INTEGER ? ID_NOT_INTEGER : verdict;
}

enum id_verdict id_from_cell(const struct kind *kind, struct slice cell, struct slice *id) {
    return judge(kind, is_missing_word, cell, id);
}

bool kind_takes_all_numbers(const struct kind *kind) {
    struct slice digits;
    for (size_t i = 0; i < kind->null_count; i++)
        if (whole_number(kind->nulls[i], &digits) && digits.size)
            return false;
    return true;
}

enum id_verdict id_as_stored(const struct kind *kind, struct slice cell, struct slice *id) {
    struct kind without_tokens = *kind;
    without_tokens.null_count = 0;
    return judge(&without_tokens, is_never_an_id, cell, id);
}

/* ---- Doubtful IDs ---- */

static bool take_wide_digit(struct slice *text) {
    struct slice rest = *text;
    if (!take(&rest, SLICE("\xef\xbc")) || !rest.size || ((uint8_t)*rest.data - 0x90U) > 9)
        return false;
    *text = slice_from(rest, 1);
    return true;
}

/* For a text that is no plain number. 12e45 may well be hexadecimal, and 12.5 a part of order 12.
 */
static bool is_dressed_number(struct slice text) {
    bool dressed =
        take_around(&text, "''\"\"``") || take(&text, SLICE("`")) || take(&text, SLICE("+"));
    size_t digits = take_digits(&text);
    for (; take_wide_digit(&text); digits += 1 + take_digits(&text))
        dressed = true;
    if (!digits || !take_decimal_mark(&text))
        return digits && dressed && !text.size;
    if (!take_digits(&text))
        return !text.size;
    if (take(&text, SLICE("E")) || take(&text, SLICE("e")))
        return take_digits(&text) && !text.size;
    return dressed && !text.size;
}

/* 2024/17 and 2024-17 are single IDs, and so is 2024 17, where the lengths differ. */
static bool is_list_of_numbers(struct slice text) {
    bool listed = take_around(&text, "[]{}");
    for (size_t first = 0;; listed = true) {
        text = slice_trim(text);
        size_t digits = take_digits(&text);
        first = first ? first : digits;
        text = slice_trim(text);
        if (!digits || !text.size)
            return first && listed && !text.size;
        if (!take(&text, SLICE(";")) && !take(&text, SLICE(",")) && !take(&text, SLICE("|")) &&
            digit_span(text) != first)
            return false;
    }
}

enum id_verdict id_doubt(struct slice id) {
    size_t digits = digit_span(id);
    if (digits == id.size)
        return ID_GOOD;
    if (uuid_from_text(id, &(struct uuid){0}))
        return ID_IS_UUID;
    if ((uint8_t)((id.data[digits] | 0x20) - 'a') < 26) /* as in most IDs that are no numbers */
        return ID_GOOD;
    return is_dressed_number(id) ? ID_DRESSED_NUMBER : is_list_of_numbers(id) ? ID_LIST : ID_GOOD;
}

/* ---- Messages ---- */

static const struct {
    const char *cause, *reason;
} VERDICTS[] = {
    [ID_MISSING] = {"no ID", "stands for a missing value"},
    [ID_NOT_INTEGER] = {"ID is not a whole number", "is not a whole number"},
    [ID_LOCALE_NUMBER] =
        {"ID with digit grouping",
         "means different numbers in different locales (export IDs as plain digits)"},
    [ID_DESTROYED] =
        {"ID destroyed by a spreadsheet",
         "is what a spreadsheet left of an ID (export again, with the column as text)"},
    [ID_TOO_MANY_DIGITS] = {"ID is too long",
                            "has more than 38 digits (such IDs need a kind with the rule text)"},
    [ID_TOO_LONG] = {"ID is too long", "is longer than 400 bytes (is this the right column?)"},
    [ID_NOT_UTF8] = {"not UTF-8",
                     "is not UTF-8 (name the file's encoding, as in --encoding " USUAL_ENCODINGS
                     ")"},
    [ID_CONTROL_CHARACTER] = {"control character in an ID",
                              "holds a control character (remove it)"},
    [ID_LIKE_OTHER_KIND] =
        {"ID looks like another kind's",
         "starts like name#, which marks other kinds in DynamoDB (use a kind other than order)"},
    [ID_NO_SCOPE] =
        {"no scope",
         "gives no scope, and each ID of this kind needs one (SCOPE/ID, as in de/1001)"},
    [ID_SLASH_IN_SCOPE] = {"slash in a scope",
                           "holds a /, which no scope may (is this the right column?)"},
    [ID_DRESSED_NUMBER] = {"number in other dress",
                           "is a number in other dress, and would not get that number's UUID "
                           "(export IDs as plain digits)"},
    [ID_LIST] = {"list of IDs",
                 "is a list, and not one ID (to translate each, add --match 'COLUMN=\\d+')"},
    [ID_IS_UUID] = {"ID is a UUID", "is a UUID (has this file been translated already?)"},
};

const char *id_cause(enum id_verdict verdict) {
    return VERDICTS[verdict].cause;
}

void id_explain(const struct kind *kind, struct slice cell, enum id_verdict verdict,
                struct buffer *reason) {
    /* Widening the rule would only turn these into wrong mappings. */
    struct slice text = without_text_formula(without_padding(cell));
    if (verdict == ID_NOT_INTEGER && id_doubt(text) != ID_GOOD)
        verdict = id_doubt(text);
    buffer_append_strings(reason, quoted(cell).text, " ", VERDICTS[verdict].reason);
    if (verdict == ID_NOT_INTEGER)
        buffer_append_strings(reason, " (if it means no ID: rekey init --null ", kind->name,
                              "=TOKEN; if it is one: rekey init --kind ", kind->name,
                              ":mixed, which cannot be undone)");
}
