#include "ids/kind.h"

#include "base/text.h"

static const char *const RULE_NAMES[] = {
    [REKEY_INTEGER] = "integer", [REKEY_MIXED] = "mixed", [REKEY_TEXT] = "text"};

const char *rule_name(rekey_rule rule) {
    return RULE_NAMES[rule];
}

bool rule_from_name(const char *name, rekey_rule *rule) {
    for (size_t i = 0; i < COUNT_OF(RULE_NAMES); i++) {
        if (strcmp(name, RULE_NAMES[i]) == 0) {
            *rule = (rekey_rule)i;
            return true;
        }
    }
    return false;
}

size_t kind_name_span(struct slice text) {
    size_t length = 0;
    for (; length < text.size; length++) {
        char c = text.data[length];
        if (!(c >= 'a' && c <= 'z') && !(length && (is_digit(c) || c == '_')))
            break;
    }
    return length;
}
