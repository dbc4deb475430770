/* A regular expression that finds the IDs within a cell. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

/* Once compiled, it may be shared among threads. */
struct pattern;

/* A pattern that is bad, or could match no text at all, is wrong usage. */
MUST_USE bool pattern_compile(const char *source, struct pattern **pattern, rekey_error *error);

/* Accepts NULL. */
void pattern_free(struct pattern *pattern);

/* One thread's search through one text after another. Start from zeros. */
struct pattern_search {
    struct pcre2_real_match_data_8 *match;
    struct slice text;
    size_t offset; /* set it to 0 with each text */
    bool is_utf8;
};

/* Gives the next match, or its first group that took part. At the end, its `data` is NULL. */
MUST_USE bool pattern_next(const struct pattern *pattern, struct pattern_search *search,
                           struct slice *found, rekey_error *error);

void pattern_search_free(struct pattern_search *search);
