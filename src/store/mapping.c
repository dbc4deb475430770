#include "store/mapping.h"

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
