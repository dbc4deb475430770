#include "store/mapping.h"

#include "ids/scope.h"

static bool is_all_of(enum id_verdict verdict, const struct slice *spelt, struct slice text) {
    return verdict == ID_GOOD && slice_equal(*spelt, text);
}

bool key_is_spelt(const struct kind *kind, struct slice id) {
    if (id.size > ID_MAX_BYTES)
        return false;
    struct slice spelt, scope = kind->scoped ? scope_take(&id) : SLICE("");
    return is_all_of(id_as_stored(kind, id, &spelt), &spelt, id) &&
           (!kind->scoped || is_all_of(scope_from_cell(kind, scope, &spelt), &spelt, scope));
}

bool mappings_all_settled(const struct mapping *mappings, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!mapping_settled(&mappings[i]))
            return false;
    return true;
}

bool mappings_propose(struct mapping *mappings, size_t count, uuid_source *source,
                      rekey_error *error) {
    struct uuid drawn[512];
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        if (mappings[i].state != MAPPING_UNKNOWN)
            continue;
        if (!left) {
            left = size_min(COUNT_OF(drawn), count - i);
            if (!source(drawn, left, error))
                return false;
        }
        mappings[i].uuid = drawn[--left];
        mappings[i].state = MAPPING_PROPOSED;
    }
    return true;
}
