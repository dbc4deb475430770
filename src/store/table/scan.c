/* Going through what the table holds, whoever wrote it. */
#include "store/table/table_store.h"

#include "base/text.h"
#include "ids/scope.h"

static bool is_own_record(struct slice key) {
    return slice_starts_with(key, SLICE(OWN_PREFIX));
}

/* ---- Every mapping ---- */

struct visit {
    const struct settings *settings;
    const struct store_visitor *visitor;
};

static bool mapping_from_item(const struct settings *settings, const json_t *item, struct slice key,
                              struct mapping *mapping, rekey_error *problem) {
    struct slice name, id;
    const struct kind *kind = item_key_split(settings, key, &name, &id);
    if (!kind)
        return FAIL(problem, "the item %s is of no declared kind", quoted(key).text);
    if (!key_is_spelt(kind, id))
        return FAIL(problem, "the item %s is not an ID as %s:%s spells it", quoted(key).text,
                    kind->name, rule_name(kind->rule));
    *mapping = mapping_of(kind, id);
    mapping->state = MAPPING_FOUND;
    return item_uuid(item, &mapping->uuid, problem);
}

static bool visit_item(void *context, const json_t *item, rekey_error *error) {
    const struct visit *visit = context;
    const struct store_visitor *visitor = visit->visitor;
    struct slice key = attribute_string(item, OLD_ID);
    if (is_own_record(key))
        return true;
    struct mapping mapping;
    rekey_error problem;
    return mapping_from_item(visit->settings, item, key, &mapping, &problem)
               ? visitor->mapping(visitor->context, &mapping, error)
               : visitor->fault(visitor->context, problem.message, error);
}

bool table_store_scan(struct backend *backend, const struct settings *settings,
                      const struct store_visitor *visitor, rekey_error *error) {
    struct visit visit = {settings, visitor};
    struct table_scan scan = {visit_item, &visit, .projection = MAPPING_ATTRIBUTES};
    return table_scan(backend->dynamodb, &scan, error);
}

/* ---- Adopting the mappings of others ---- */

struct adoption {
    const struct settings *proposed;
    size_t first_new;
    bool kinds_given;
};

/* An ID that no rule accepts is let be: its rows are rejected, so it gets no second UUID. */
static bool check_spelling(const struct kind *kind, struct slice key, struct slice id,
                           struct arena *room, rekey_error *error) {
    struct slice spelt;
    enum id_verdict verdict = key_from_text(id_as_stored, kind, id, room, &spelt);
    if (!arena_check(room, error))
        return false;
    if (verdict == ID_NO_SCOPE)
        return FAIL(error,
                    "it holds the key %s, which has no scope, so its ID would get a second UUID; "
                    "declare %s without --scoped",
                    quoted(key).text, kind->name);
    if (verdict == ID_GOOD && !slice_equal(spelt, id))
        return FAIL(error,
                    "it holds the key %s, which %s:%s would respell as %s and so give a second "
                    "UUID; %s",
                    quoted(key).text, kind->name, rule_name(kind->rule), quoted(spelt).text,
                    kind->rule == REKEY_TEXT ? "store that mapping without its padding first"
                                             : "the rule text keeps IDs as written");
    if (verdict == ID_NOT_INTEGER || verdict == ID_LOCALE_NUMBER || verdict == ID_TOO_MANY_DIGITS)
        return FAIL(error, "it holds the key %s, which %s:%s would reject; try --kind %s:%s",
                    quoted(key).text, kind->name, rule_name(kind->rule), kind->name,
                    verdict == ID_NOT_INTEGER ? "mixed" : "text");
    return true;
}

static bool check_item(void *context, const json_t *item, rekey_error *error) {
    const struct adoption *adoption = context;
    struct slice key = attribute_string(item, OLD_ID), name, id;
    if (is_own_record(key))
        return true;
    if (!adoption->kinds_given)
        return FAIL(error,
                    "it already holds mappings, such as %s, so say how their IDs are spelt: "
                    "rekey init --kind order:RULE (integer, mixed or text)",
                    quoted(key).text);
    const struct kind *kind = item_key_split(adoption->proposed, key, &name, &id);
    if (kind) {
        struct arena room = {0};
        bool ok = kind->number < adoption->first_new || check_spelling(kind, key, id, &room, error);
        arena_free(&room);
        return ok;
    }

    /* Keys of an undeclared kind are checked when it is declared. But orders are where a user who
     * names another kind, or expects a prefix, would look in vain and create anew. */
    const struct kind *order = settings_kind(adoption->proposed, SLICE("order"));
    if (!slice_equal(name, SLICE("order")))
        return true;
    if (order)
        return order->number < adoption->first_new ||
               FAIL(error,
                    "it holds the key %s, but orders are looked for under the bare ID and would "
                    "get a second UUID; import these mappings into a new table",
                    quoted(key).text);
    return adoption->first_new > 0 || id.size != key.size ||
           FAIL(error,
                "it holds bare keys, such as %s, which only the kind order can reach; add --kind "
                "order:RULE",
                quoted(key).text);
}

bool table_store_check_keys(struct table_store *table, const struct settings *proposed,
                            size_t first_new, bool kinds_given, rekey_error *error) {
    struct adoption adoption = {proposed, first_new, kinds_given};
    struct table_scan scan = {check_item, &adoption, .projection = MAPPING_ATTRIBUTES};
    struct progress *progress = table->options->runtime.progress;
    progress_step(progress, "checking the table's keys", 0);
    bool ok = table_scan(table->backend.dynamodb, &scan, error);
    progress_step(progress, NULL, 0);
    return ok;
}
