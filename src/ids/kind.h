/* A kind of ID: one source system's ID space, and how its IDs are spelt. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

enum {
    KINDS_MAX = 1000,
    KIND_NAME_MAX = 64
};

struct kind {
    const char *name;
    rekey_rule rule;
    uint16_t number;           /* its place in the list; permanent, since kinds are only added */
    bool unprefixed;           /* `order`, which DynamoDB holds with no "KIND#" before the ID */
    const struct slice *nulls; /* this kind's own spellings of a missing value */
    size_t null_count;
    bool scoped; /* its IDs are unique only within a scope, and are spelt SCOPE/ID */
};

/* The length of the run at the start of `text` that matches [a-z][a-z0-9_]*. */
size_t kind_name_span(struct slice text);

const char *rule_name(rekey_rule rule);
MUST_USE bool rule_from_name(const char *name, rekey_rule *rule);
