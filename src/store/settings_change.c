/* The changes to a store's settings that are allowed: none of them respells a stored key. */
#include "store/settings.h"

#include "base/json.h"
#include "base/text.h"
#include "base/uuid.h"

static const rekey_kind DEFAULT_KINDS[] = {{"order", REKEY_INTEGER}, {"customer", REKEY_INTEGER}};

static bool check_kind(const rekey_kind *kind, rekey_error *error) {
    struct slice name = slice_of(kind->name ? kind->name : "");
    if (!name.size || name.size > KIND_NAME_MAX || kind_name_span(name) != name.size)
        return FAIL_AS(error, REKEY_USAGE,
                       "'%s' cannot name a kind: use a lower-case letter, then up to %d more "
                       "letters, digits or _",
                       shown(name).text, KIND_NAME_MAX - 1);
    if (slice_equal(name, SLICE("rekey")))
        return FAIL_AS(error, REKEY_USAGE, "the kind name 'rekey' is reserved; choose another");
    return (unsigned)kind->rule <= REKEY_TEXT ||
           FAIL_AS(error, REKEY_USAGE, "kind '%s' has no valid rule", kind->name);
}

bool settings_change_check(const struct settings_change *change, rekey_error *error) {
    if (change->kind_count > KINDS_MAX)
        return FAIL_AS(error, REKEY_USAGE, "a store holds at most %d kinds", KINDS_MAX);
    for (size_t i = 0; i < change->kind_count; i++) {
        const rekey_kind *kind = &change->kinds[i];
        if (!check_kind(kind, error))
            return false;
        for (const rekey_kind *earlier = change->kinds; earlier < kind; earlier++)
            if (strcmp(earlier->name, kind->name) == 0 && earlier->rule != kind->rule)
                return FAIL_AS(error, REKEY_USAGE, "kind '%s' is given two rules", kind->name);
    }
    for (size_t i = 0; i < change->null_count; i++)
        if (!text_is_utf8(slice_of(change->nulls[i].token)))
            return FAIL_AS(error, REKEY_USAGE, "a --null token must be UTF-8");
    return true;
}

static json_t *find_kind(json_t *kinds, const char *name) {
    for (size_t i = 0; i < json_array_size(kinds); i++) {
        json_t *entry = json_array_get(kinds, i);
        if (strcmp(json_string_value(json_object_get(entry, "name")), name) == 0)
            return entry;
    }
    return NULL;
}

static bool declare_kind(json_t *kinds, const rekey_kind *kind, rekey_error *error) {
    const char *wanted = rule_name(kind->rule);
    json_t *entry = find_kind(kinds, kind->name);
    if (!entry) {
        if (json_array_size(kinds) == KINDS_MAX)
            return FAIL(error, "a store holds at most %d kinds", KINDS_MAX);
        entry = json_pack("{ss ss s[]}", "name", kind->name, "rule", wanted, "nulls");
        return json_array_append_new(kinds, entry) == 0 || FAIL_MEMORY(error);
    }
    const char *rule = json_string_value(json_object_get(entry, "rule"));
    if (strcmp(rule, wanted) == 0)
        return true;
    if (strcmp(rule, rule_name(REKEY_INTEGER)) != 0 || kind->rule != REKEY_MIXED)
        return FAIL(error,
                    "kind '%s' has the rule %s, which cannot become %s: known IDs could get second "
                    "UUIDs. The only change allowed is from integer to mixed",
                    kind->name, rule, wanted);
    return json_object_set_new(entry, "rule", json_string(wanted)) == 0 || FAIL_MEMORY(error);
}

static bool declare_null(json_t *kinds, const struct null_token *null, rekey_error *error) {
    json_t *tokens = json_object_get(find_kind(kinds, null->kind), "nulls");
    if (!tokens)
        return FAIL(error, "--null names the kind '%s', which is not declared; add --kind %s:RULE",
                    null->kind, null->kind);
    struct slice token = slice_trim(slice_of(null->token));
    for (size_t i = 0; i < json_array_size(tokens); i++)
        if (slice_equal(slice_of(json_string_value(json_array_get(tokens, i))), token))
            return true;
    return json_array_append_new(tokens, json_stringn(token.data, token.size)) == 0 ||
           FAIL_MEMORY(error);
}

/* The kinds from number `first_new` on have no mappings yet. */
static bool declare_scoped(json_t *document, size_t first_new, const char *name,
                           rekey_error *error) {
    json_t *kinds = json_object_get(document, "kinds"), *entry = find_kind(kinds, name);
    if (!entry)
        return FAIL(error,
                    "--scoped names the kind '%s', which is not declared; add --kind %s:RULE", name,
                    name);
    for (size_t i = 0; i < first_new; i++)
        if (json_array_get(kinds, i) == entry && !json_is_true(json_object_get(entry, "scoped")))
            return FAIL(error,
                        "kind '%s' was declared without a scope, and cannot gain one: known IDs "
                        "would get second UUIDs. Declare a new kind for the scoped IDs",
                        name);
    return (json_object_set_new(entry, "scoped", json_true()) == 0 &&
            json_object_set_new(document, "format", json_integer(SETTINGS_FORMAT_SCOPED)) == 0) ||
           FAIL_MEMORY(error);
}

static bool apply(json_t *document, const struct settings_change *change, rekey_error *error) {
    json_t *kinds = json_object_get(document, "kinds");
    size_t known = json_array_size(kinds);
    bool defaults = !known && !change->kind_count;
    const rekey_kind *declared = defaults ? DEFAULT_KINDS : change->kinds;
    for (size_t i = 0; i < (defaults ? COUNT_OF(DEFAULT_KINDS) : change->kind_count); i++)
        if (!declare_kind(kinds, &declared[i], error))
            return false;
    for (size_t i = 0; i < change->null_count; i++)
        if (!declare_null(kinds, &change->nulls[i], error))
            return false;
    for (size_t i = 0; i < change->scoped_count; i++)
        if (!declare_scoped(document, known, change->scoped[i], error))
            return false;
    return change->freezing == FREEZING_UNCHANGED ||
           !json_object_set_new(document, "frozen",
                                json_boolean(change->freezing == FREEZING_ON)) ||
           FAIL_MEMORY(error);
}

/* Older releases refuse a document that lacks "frozen", as they must refuse this store. */
bool settings_copy(const struct settings *original, const char *digest, struct buffer *text,
                   rekey_error *error) {
    int format = SETTINGS_FORMAT_PLAIN;
    for (size_t i = 0; i < original->kind_count; i++)
        format = original->kinds[i].scoped ? SETTINGS_FORMAT_SCOPED : format;
    json_t *document =
        json_pack("{si ss ss sO}", "format", format, "identity", original->identity, "awaits",
                  digest, "kinds", json_object_get(original->document, "kinds"));
    bool ok = json_append_text(text, document, JSON_COMPACT, error);
    json_decref(document);
    return ok;
}

static bool finish_copy(json_t *document, const char *region, rekey_error *error) {
    json_object_del(document, "awaits");
    json_t *added = json_pack("{ss* sb}", "region", region, "frozen", false);
    return json_object_update_new(document, added) == 0 || FAIL_MEMORY(error);
}

bool settings_revise(const struct settings *current, const struct settings_change *change,
                     const char *region, uuid_source *source, struct buffer *text,
                     rekey_error *error) {
    struct uuid identity;
    if (!current && !source(&identity, 1, error))
        return false;
    json_t *document =
        current ? json_deep_copy(current->document)
                : json_pack("{si ss ss* sb s[]}", "format", SETTINGS_FORMAT_PLAIN, "identity",
                            uuid_text(&identity).text, "region", region, "frozen", false, "kinds");
    bool ok = document ? apply(document, change, error) : FAIL_MEMORY(error);
    if (ok && current && current->awaited && change->finishes_copy)
        ok = finish_copy(document, region, error);
    buffer_clear(text);
    if (ok && !(current && json_equal(document, current->document)))
        ok = json_append_text(text, document, JSON_COMPACT, error);
    json_decref(document);
    return ok;
}
