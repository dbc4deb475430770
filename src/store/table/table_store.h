/* The store in a DynamoDB table, which other services may read and write too. For this folder only.
 */
#pragma once

#include "aws/dynamodb/table.h"
#include "store/backend.h"
#include "store/table/cache.h"
#include "store/table/items.h"
#include "store/table/lease.h"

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

/* ---- The backend's calls, and their parts ---- */

enum read_purpose {
    READ_TO_SPARE_PUTS, /* it may be stale */
    READ_BEFORE_PUTS,
    READ_TO_ANSWER /* so a miss is progress too */
};

/* Reads every `stride`th mapping that is not settled, and makes the hits MAPPING_FOUND. */
MUST_USE bool table_store_read(struct table_store *table, const struct settings *settings,
                               struct mapping *mappings, size_t count, size_t stride,
                               enum read_purpose purpose, rekey_error *error);

MUST_USE bool table_store_claim(struct backend *backend, const struct settings *settings,
                                struct mapping *mappings, size_t count, rekey_error *error);

MUST_USE bool table_store_scan(struct backend *backend, const struct settings *settings,
                               const struct store_visitor *visitor, rekey_error *error);

/* Holds every key against the kinds from number `first_new` on. */
MUST_USE bool table_store_check_keys(struct table_store *table, const struct settings *proposed,
                                     size_t first_new, bool kinds_given, rekey_error *error);

enum {
    BATCH_KEYS = 100 /* the most that BatchGetItem takes */
};
