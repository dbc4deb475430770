/* What the embedded store keeps in LMDB.
 *
 *     a mapping      key: see mapping.h     value: UUID, checksum
 *     the settings   key: four zero bytes   value: revision (8 bytes, big-endian), JSON, checksum
 *
 * LMDB checks nothing, and a flipped bit would pass for another UUID. So each value ends in the low
 * 32 bits, little-endian, of its XXH3 seeded with the XXH3 of its key. */
#pragma once

#include "store/folder/database.h"
#include "store/store.h"

/* A stored record, valid within its transaction. */
struct record {
    struct slice key;
    struct slice content;
};

/* Moves the cursor, to `sought` or as `step` says, and checks the record there. At the end, the
 * record's key has no data. */
MUST_USE bool records_fetch(MDB_cursor *cursor, MDB_cursor_op step, struct slice sought,
                            struct record *record, rekey_error *error);

/* Gives revision 0 if there are none. `text` may be NULL. */
MUST_USE bool records_read_settings(struct transaction *transaction, uint64_t *revision,
                                    struct buffer *text, rekey_error *error);

MUST_USE bool records_write_settings(struct transaction *transaction, uint64_t revision,
                                     struct slice text, rekey_error *error);

/* Adds a mapping that is not there yet. `*place` becomes its address in a changed page. */
MUST_USE bool records_insert(MDB_cursor *cursor, struct record mapping, const char **place,
                             rekey_error *error);

MUST_USE bool records_scan(struct database *database, const struct settings *settings,
                           const struct store_visitor *visitor, const struct stop *stop,
                           rekey_error *error);
