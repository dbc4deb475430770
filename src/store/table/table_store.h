/* The store in a DynamoDB table, which other services may read and write too. For this folder only.
 */
#pragma once

#include "aws/dynamodb/attributes.h"
#include "aws/dynamodb/table.h"
#include "store/backend.h"
#include "store/table/cache.h"
#include "store/table/lease.h"

#define OLD_ID "old_id"
#define NEW_ID "new_id"
#define OWN_PREFIX "rekey#"

struct table_store {
    struct backend backend;
    const struct store_options *options;
    double created_at;
    struct table_cache cache;
    struct lease *lease;              /* NULL unless it was taken */
    _Atomic uint64_t newest_revision; /* of the settings, as far as has been seen */
    _Atomic double next_look;         /* for a newer one */
};

/* Raises `newest_revision` if it is time to look and there is a newer one. */
MUST_USE bool table_store_watch_settings(struct table_store *table, rekey_error *error);

/* ---- Items (items.c) ---- */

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

/* ---- The backend's calls, and their parts ---- */

/* Reads every `stride`th mapping that is not settled, and makes the hits MAPPING_FOUND. */
MUST_USE bool table_store_read(struct table_store *table, const struct settings *settings,
                               struct mapping *mappings, size_t count, size_t stride,
                               bool consistent, rekey_error *error);

MUST_USE bool table_store_claim(struct backend *backend, const struct settings *settings,
                                struct mapping *mappings, size_t count, rekey_error *error);

MUST_USE bool table_store_scan(struct backend *backend, const struct settings *settings,
                               const struct store_visitor *visitor, rekey_error *error);

/* Holds a sample of the keys against the kinds from number `first_new` on. */
MUST_USE bool table_store_check_keys(struct table_store *table, const struct settings *proposed,
                                     size_t first_new, bool kinds_given, rekey_error *error);

enum {
    BATCH_KEYS = 100 /* the most that BatchGetItem takes */
};
