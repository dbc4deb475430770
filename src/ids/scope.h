/* The IDs of a scoped kind are unique only within a scope, such as a shop, and are stored as
 * SCOPE/ID. Like the rules, this makes permanent keys. */
#pragma once

#include "base/arena.h"
#include "ids/rules.h"

/* Spells a scope as the rule `mixed` would, except that 0 is one. `scope` is part of `cell`, or a
 * literal. Never gives ID_MISSING. */
enum id_verdict scope_from_cell(const struct kind *kind, struct slice cell, struct slice *scope);

/* Makes the key of an ID and a scope that are both spelt already. */
enum id_verdict scope_join(struct slice scope, struct slice id, struct arena *arena,
                           struct slice *key);

/* Gives the scope of a key, and leaves the ID. */
struct slice scope_take(struct slice *key);

typedef enum id_verdict id_rule(const struct kind *kind, struct slice cell, struct slice *id);

/* An ID as lookups, crosswalks and the library give it: with its scope, if the kind has them.
 * `rule` is id_from_cell() or id_as_stored(). `key` is part of `text`, or in the arena. */
enum id_verdict key_from_text(id_rule *rule, const struct kind *kind, struct slice text,
                              struct arena *arena, struct slice *key);
