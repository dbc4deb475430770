#include "ids/scope.h"

enum id_verdict scope_from_cell(const struct kind *kind, struct slice cell, struct slice *scope) {
    const struct kind mixed = {.rule = REKEY_MIXED, .unprefixed = kind->unprefixed};
    enum id_verdict verdict = id_from_cell(&mixed, cell, scope);
    if (verdict != ID_MISSING)
        return verdict == ID_GOOD && memchr(scope->data, '/', scope->size) ? ID_SLASH_IN_SCOPE
                                                                           : verdict;
    *scope = SLICE("0");
    return memchr(cell.data, '0', cell.size) ? ID_GOOD
                                             : ID_NO_SCOPE; /* no word for nothing has a 0 */
}

enum id_verdict scope_join(struct slice scope, struct slice id, struct arena *arena,
                           struct slice *key) {
    char head[ID_MAX_BYTES];
    if (scope.size + 1 + id.size > ID_MAX_BYTES)
        return ID_TOO_LONG;
    *(char *)mempcpy(head, scope.data, scope.size) = '/';
    *key = arena_join(arena, (struct slice){head, scope.size + 1}, id);
    return ID_GOOD;
}

struct slice scope_take(struct slice *key) {
    const char *slash = memchr(key->data, '/', key->size);
    struct slice scope = slice_between(key->data, slash ? slash : key->data);
    *key = slice_from(*key, slash ? scope.size + 1 : 0);
    return scope;
}

enum id_verdict key_from_text(id_rule *rule, const struct kind *kind, struct slice text,
                              struct arena *arena, struct slice *key) {
    if (!kind->scoped || is_missing_word(slice_trim(text)))
        return rule(kind, text, key);
    struct slice scope = scope_take(&text);
    enum id_verdict verdict = rule(kind, text, key);
    if (verdict == ID_GOOD)
        verdict = scope_from_cell(kind, scope, &scope);
    return verdict == ID_GOOD ? scope_join(scope, *key, arena, key) : verdict;
}
