/* How mappings look in the table. Other services rely on this layout. */
#pragma once

#include "aws/dynamodb/attributes.h"
#include "aws/dynamodb/client.h"
#include "base/text.h"
#include "store/mapping.h"

#define OLD_ID "old_id"
#define NEW_ID "new_id"
#define MAPPING_ATTRIBUTES OLD_ID "," NEW_ID
#define SETTINGS "settings"
#define OWN_PREFIX "rekey#"

struct short_text settings_key(uint64_t revision);

/* Room for a value of old_id. */
struct item_key {
    char text[KIND_NAME_MAX + 1 + ID_MAX_BYTES];
};

struct slice item_key_of(const struct settings *settings, const struct mapping *mapping,
                         struct item_key *room);

/* The reverse. Returns the kind, or NULL if `name` is not declared or is not spelt that way. */
const struct kind *item_key_split(const struct settings *settings, struct slice key,
                                  struct slice *name, struct slice *id);

/* {"old_id": {"S": key}} */
json_t *item_key_json(struct slice key);

/* Fails, naming the item, unless its new_id is a UUID. */
MUST_USE bool item_uuid(const json_t *item, struct uuid *uuid, rekey_error *error);

/* A consistent read. */
struct dynamodb_message item_get(const struct dynamodb *client, struct slice key);

/* A put on condition that the key is free, of an item with one more string. */
struct dynamodb_message item_claim(const struct dynamodb *client, struct slice key,
                                   const char *attribute, struct slice value);
