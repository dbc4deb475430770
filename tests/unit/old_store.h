/* Writes stores of format 1 through LMDB, as release 0.1.0 did. */
#pragma once

#include "model.h"

#include "base/files.h"

#include <endian.h>
#include <lmdb.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static inline void put_old_record(MDB_txn *transaction, struct slice key, struct slice content) {
    MDB_dbi table;
    MDB_val value = {content.size + sizeof(uint32_t), NULL};
    assert_int_equal(mdb_dbi_open(transaction, NULL, 0, &table), 0);
    assert_int_equal(
        mdb_put(transaction, table, &(MDB_val){key.size, (char *)key.data}, &value, MDB_RESERVE),
        0);
    uint32_t checksum = htole32((uint32_t)XXH3_64bits_withSeed(content.data, content.size,
                                                               XXH3_64bits(key.data, key.size)));
    memcpy(mempcpy(value.mv_data, content.data, content.size), &checksum, sizeof checksum);
}

/* The settings are padded, so that they take pages of their own. */
static inline void put_old_settings(MDB_txn *transaction) {
    struct buffer content = {0};
    buffer_append(&content, &(uint64_t){htobe64(1)}, sizeof(uint64_t));
    buffer_printf(&content,
                  "{\"format\":1,\"identity\":\"old\",%5000s\"frozen\":false,\"kinds\":["
                  "{\"name\":\"order\",\"rule\":\"integer\",\"nulls\":[]},"
                  "{\"name\":\"sku\",\"rule\":\"text\",\"nulls\":[]}]}",
                  "");
    put_old_record(transaction, SLICE("\0\0\0\0"), buffer_slice(&content));
    buffer_free(&content);
}

static inline void write_old_note(const char *folder, const char *name, struct slice bytes) {
    struct path path;
    assert_ok(path_format(&path, &error, "%s/%s", folder, name));
    write_whole_file(path.text, bytes);
}

/* Gives the mappings UUIDs, and adds them in one commit. */
static inline void claim_in_old_store(const char *folder, struct mapping *mappings, size_t count) {
    MDB_env *environment;
    MDB_txn *transaction;
    MDB_stat status;
    assert_ok(folder_make(folder, 0700, &error) &&
              mappings_propose(mappings, count, uuids_generate, &error));
    assert_true(!mdb_env_create(&environment) && !mdb_env_set_mapsize(environment, 64 * MIB) &&
                !mdb_env_open(environment, folder, MDB_NOLOCK | MDB_NOSYNC, 0600));
    assert_int_equal(mdb_txn_begin(environment, NULL, 0, &transaction), 0);
    put_old_settings(transaction);
    for (size_t i = 0; i < count; i++) {
        char room[KEY_MAX_SIZE];
        put_old_record(transaction, mapping_key(&mappings[i], room),
                       (struct slice){(char *)&mappings[i].uuid, sizeof mappings[i].uuid});
    }
    assert_int_equal(mdb_txn_commit(transaction), 0);
    assert_int_equal(mdb_env_stat(environment, &status), 0);
    mdb_env_close(environment);
    uint64_t tally[3] = {status.ms_entries};
    tally[2] = XXH3_64bits(tally, 2 * sizeof *tally);
    write_old_note(folder, "tally", (struct slice){(char *)tally, sizeof tally});
    write_old_note(folder, "initialised", SLICE(""));
}
