#include "store/table/items.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct short_text settings_key(uint64_t revision) {
    struct short_text key;
    snprintf(key.text, sizeof key.text, OWN_PREFIX SETTINGS "#%" PRIu64, revision);
    return key;
}

struct slice item_key_of(const struct settings *settings, const struct mapping *mapping,
                         struct item_key *room) {
    const struct kind *kind = &settings->kinds[mapping->kind];
    if (kind->unprefixed)
        return mapping_id(mapping);
    char *id = stpcpy(room->text, kind->name);
    *id++ = '#';
    return slice_between(room->text, mempcpy(id, mapping->id, mapping->id_size));
}

const struct kind *item_key_split(const struct settings *settings, struct slice key,
                                  struct slice *name, struct slice *id) {
    size_t span = kind_name_span(key);
    bool unprefixed = !span || span == key.size || key.data[span] != '#';
    *name = unprefixed ? SLICE("order") : slice_head(key, span);
    *id = unprefixed ? key : slice_from(key, span + 1);
    const struct kind *kind = settings_kind(settings, *name);
    return kind && kind->unprefixed == unprefixed ? kind : NULL;
}

json_t *item_key_json(struct slice key) {
    return json_pack("{s{ss%}}", OLD_ID, "S", key.data, key.size);
}

bool item_uuid(const json_t *item, struct uuid *uuid, rekey_error *error) {
    struct slice value = attribute_string(item, NEW_ID);
    if (value.data && uuid_from_text(value, uuid))
        return true;
    return FAIL(error, "the item %s has %s; rekey never overwrites it, so mend it in the table",
                quoted(attribute_string(item, OLD_ID)).text,
                value.data ? "a " NEW_ID " that is no UUID" : "no string " NEW_ID);
}

struct dynamodb_message item_get(const struct dynamodb *client, struct slice key) {
    return (struct dynamodb_message){"GetItem",
                                     json_pack("{ss sb so}", "TableName", dynamodb_table(client),
                                               "ConsistentRead", 1, "Key", item_key_json(key)),
                                     .read_units = 1};
}

struct dynamodb_message item_claim(const struct dynamodb *client, struct slice key,
                                   const char *attribute, struct slice value) {
    json_t *body = json_pack("{ss s{s{ss%} s{ss%}} ss ss}", "TableName", dynamodb_table(client),
                             "Item", OLD_ID, "S", key.data, key.size, attribute, "S", value.data,
                             value.size, "ConditionExpression", "attribute_not_exists(" OLD_ID ")",
                             "ReturnValuesOnConditionCheckFailure", "ALL_OLD");
    size_t bytes = strlen(OLD_ID) + key.size + strlen(attribute) + value.size;
    return (struct dynamodb_message){"PutItem", body, .write_units = ceil((double)bytes / KIB),
                                     .tolerated = {CONDITION_FAILED}};
}
