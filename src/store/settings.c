#include "store/settings.h"

#include "base/json.h"
#include "base/text.h"

#include <stdlib.h>

const struct kind *settings_kind(const struct settings *settings, struct slice name) {
    for (size_t i = 0; i < settings->kind_count; i++)
        if (slice_equal(slice_of(settings->kinds[i].name), name))
            return &settings->kinds[i];
    return NULL;
}

static bool fail_unreadable(rekey_error *error) {
    return FAIL(error, "its settings cannot be read: the store is damaged, or memory ran out");
}

/* Takes the room for the kind's tokens from `*nulls`. */
static bool read_kind(json_t *entry, struct kind *kind, struct slice **nulls) {
    const char *rule;
    json_t *tokens;
    if (json_unpack(entry, "{ss ss so}", "name", &kind->name, "rule", &rule, "nulls", &tokens) ||
        !rule_from_name(rule, &kind->rule) || strlen(kind->name) > KIND_NAME_MAX)
        return false;
    kind->unprefixed = strcmp(kind->name, "order") == 0;
    kind->scoped = json_is_true(json_object_get(entry, "scoped"));
    kind->nulls = *nulls;
    kind->null_count = json_array_size(tokens);
    for (size_t i = 0; i < kind->null_count; i++) {
        const char *token = json_string_value(json_array_get(tokens, i));
        if (!token)
            return false;
        *(*nulls)++ = slice_of(token);
    }
    return true;
}

static bool read_document(struct settings *settings, rekey_error *error) {
    json_int_t format = json_integer_value(json_object_get(settings->document, "format"));
    if (format > SETTINGS_FORMAT_NEWEST)
        return FAIL(error,
                    "it has format %lld, from a newer rekey; this one reads format %d, so "
                    "upgrade it",
                    format, SETTINGS_FORMAT_NEWEST);
    json_t *kinds;
    int frozen = -1;
    if (format < 1 ||
        json_unpack(settings->document, "{ss s?s s?b s?s so}", "identity", &settings->identity,
                    "region", &settings->region, "frozen", &frozen, "awaits", &settings->awaited,
                    "kinds", &kinds) ||
        (frozen < 0 && !settings->awaited))
        return fail_unreadable(error);
    settings->frozen = frozen > 0;
    settings->kind_count = json_array_size(kinds);
    if (settings->kind_count > KINDS_MAX)
        return fail_unreadable(error);

    size_t null_count = 0;
    for (size_t i = 0; i < settings->kind_count; i++)
        null_count += json_array_size(json_object_get(json_array_get(kinds, i), "nulls"));
    settings->kinds = calloc(settings->kind_count + 1, sizeof *settings->kinds);
    settings->nulls = calloc(null_count + 1, sizeof *settings->nulls);
    if (!settings->kinds || !settings->nulls)
        return FAIL_MEMORY(error);

    struct slice *nulls = settings->nulls;
    for (size_t i = 0; i < settings->kind_count; i++) {
        settings->kinds[i].number = (uint16_t)i;
        if (!read_kind(json_array_get(kinds, i), &settings->kinds[i], &nulls))
            return fail_unreadable(error);
    }
    return true;
}

bool settings_parse(struct slice text, uint64_t revision, struct settings **parsed,
                    rekey_error *error) {
    struct settings *settings = calloc(1, sizeof *settings);
    if (!settings)
        return FAIL_MEMORY(error);
    settings->revision = revision;
    settings->document = json_parse(text, 0);
    if (!read_document(settings, error)) {
        settings_free(settings);
        return false;
    }
    *parsed = settings;
    return true;
}

void settings_free(struct settings *settings) {
    if (!settings)
        return;
    json_decref(settings->document);
    free(settings->kinds);
    free(settings->nulls);
    free(settings);
}
