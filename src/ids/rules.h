/* From a cell to the ID that is stored. These rules make permanent keys: a change that respells
 * any accepted ID would give it a second UUID. */
#pragma once

#include "base/buffer.h"
#include "ids/kind.h"

enum {
    ID_MAX_BYTES = 400,
    ID_MAX_DIGITS = 38
};

enum id_verdict {
    ID_GOOD,
    ID_MISSING,
    /* The rest are reasons to reject. */
    ID_NOT_INTEGER,
    ID_LOCALE_NUMBER,
    ID_DESTROYED,
    ID_TOO_MANY_DIGITS,
    ID_TOO_LONG,
    ID_NOT_UTF8,
    ID_CONTROL_CHARACTER,
    ID_LIKE_OTHER_KIND,
    ID_NO_SCOPE,
    ID_SLASH_IN_SCOPE,
    /* Only from id_doubt(). */
    ID_DRESSED_NUMBER,
    ID_LIST,
    ID_IS_UUID
};

/* Judges a decoded cell. For ID_GOOD, `id` is the part of `cell` to store. */
enum id_verdict id_from_cell(const struct kind *kind, struct slice cell, struct slice *id);

/* Whether up to ID_MAX_DIGITS digits, with no leading zero, are always an ID as they stand. */
bool kind_takes_all_numbers(const struct kind *kind);

/* The same as id_from_cell() for an ID that may be in a store already: a word or token that came to
 * count as missing later does not undo the mapping that it once got. */
enum id_verdict id_as_stored(const struct kind *kind, struct slice cell, struct slice *id);

/* Why an ID that the rule `mixed` accepts is probably a mistake, or else ID_GOOD. */
enum id_verdict id_doubt(struct slice id);

/* Appends why `cell` was rejected and what to try, as in: "1,234" could be ... */
void id_explain(const struct kind *kind, struct slice cell, enum id_verdict verdict,
                struct buffer *reason);

/* The same in a few words that quote nothing. */
const char *id_cause(enum id_verdict verdict);

/* Whether every kind takes `text` for a missing value: "", "NULL", "n/a" and the like. */
bool is_missing_word(struct slice text);
