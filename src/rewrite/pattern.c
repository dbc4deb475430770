#include "rewrite/pattern.h"

#include "base/text.h"

#include <stdlib.h>
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    GROUPS_MAX = 31,
    STEPS_MAX = 10 * 1000 * 1000 /* for one match */
};

struct pattern {
    pcre2_code *code;
    pcre2_code *bytewise; /* for a text that is not UTF-8; NULL if the pattern needs that */
    pcre2_match_context *limits;
    uint32_t group_count;
};

struct message {
    char text[160];
};

static struct message message_for(int code) {
    struct message message;
    pcre2_get_error_message(code, (PCRE2_UCHAR *)message.text, sizeof message.text);
    return message;
}

static bool is_ascii(const char *text) {
    while (*text && (uint8_t)*text < 0x80)
        text++;
    return !*text;
}

static bool compile(struct pattern *pattern, const char *source, rekey_error *error) {
    int code;
    size_t offset;
    uint32_t matches_empty;
    pattern->code = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED,
                                  PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C, &code, &offset, NULL);
    if (!pattern->code)
        return code == PCRE2_ERROR_HEAP_FAILED
                   ? FAIL_MEMORY(error)
                   : FAIL_AS(error, REKEY_USAGE, "the pattern '%s' is bad at byte %zu: %s", source,
                             offset, message_for(code).text);
    pcre2_pattern_info(pattern->code, PCRE2_INFO_MATCHEMPTY, &matches_empty);
    pcre2_pattern_info(pattern->code, PCRE2_INFO_CAPTURECOUNT, &pattern->group_count);
    if (matches_empty)
        return FAIL_AS(error, REKEY_USAGE,
                       "the pattern '%s' can match an empty text; have it take at least one "
                       "character, as \\d+ does",
                       source);
    if (pattern->group_count > GROUPS_MAX)
        return FAIL_AS(
            error, REKEY_USAGE,
            "the pattern '%s' has over %d groups; write (?:...) for those that are no IDs", source,
            GROUPS_MAX);
    if (!(pattern->limits = pcre2_match_context_create(NULL)))
        return FAIL_MEMORY(error);
    pcre2_set_match_limit(pattern->limits, STEPS_MAX);
    pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE); /* PCRE2 does without, where it must */
    if (is_ascii(source) &&
        (pattern->bytewise = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED,
                                           PCRE2_NEVER_UTF, &code, &offset, NULL)))
        pcre2_jit_compile(pattern->bytewise, PCRE2_JIT_COMPLETE);
    return true;
}

bool pattern_compile(const char *source, struct pattern **compiled, rekey_error *error) {
    struct pattern *pattern = calloc(1, sizeof *pattern);
    if (!(pattern ? compile(pattern, source, error) : FAIL_MEMORY(error))) {
        pattern_free(pattern);
        return false;
    }
    *compiled = pattern;
    return true;
}

void pattern_free(struct pattern *pattern) {
    if (!pattern)
        return;
    pcre2_code_free(pattern->code);
    pcre2_code_free(pattern->bytewise);
    pcre2_match_context_free(pattern->limits);
    free(pattern);
}

bool pattern_next(const struct pattern *pattern, struct pattern_search *search, struct slice *found,
                  rekey_error *error) {
    *found = (struct slice){0};
    if (search->offset == search->text.size)
        return true;
    if (!search->match && !(search->match = pcre2_match_data_create(GROUPS_MAX + 1, NULL)))
        return FAIL_MEMORY(error);
    /* As UTF-8, not even a dot would match the other bytes, and the IDs beyond them would stay. */
    if (!search->offset)
        search->is_utf8 = text_is_utf8(search->text);
    const pcre2_code *code = search->is_utf8 ? pattern->code : pattern->bytewise;
    if (!code)
        return FAIL(error, "the pattern needs UTF-8, and this cell is not; add --encoding NAME");
    int count = pcre2_match(code, (PCRE2_SPTR)search->text.data, search->text.size, search->offset,
                            PCRE2_NO_UTF_CHECK, search->match, pattern->limits);
    if (count < 0)
        return count == PCRE2_ERROR_NOMATCH ||
               FAIL(error, "the pattern gave up on this cell (%s); write one that backtracks less",
                    message_for(count).text);

    const size_t *whole = pcre2_get_ovector_pointer(search->match),
                 *group = whole + (pattern->group_count ? 2 : 0);
    while (group < whole + 2 * count && group[0] == PCRE2_UNSET)
        group += 2;
    /* Passing over such a match could leave a legacy ID in place. */
    if (group == whole + 2 * count || group[0] < search->offset || group[1] > whole[1] ||
        whole[1] == search->offset)
        return FAIL(
            error,
            "the pattern matches here, but has no group within the match to take for the ID");
    *found = (struct slice){search->text.data + group[0], group[1] - group[0]};
    search->offset = whole[1];
    return true;
}

void pattern_search_free(struct pattern_search *search) {
    pcre2_match_data_free(search->match);
}
