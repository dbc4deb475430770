/* Any file can be read as a store of format 1 within bounds, and gives its records in order. */
#include "pages.h"

#include "store/folder/lmdb_reader.h"

#include <unistd.h>

#define SMALLEST_PAGE 512

static void read_records(struct lmdb_cursor *cursor) {
    struct lmdb_record record;
    char room[KEY_MAX_SIZE];
    rekey_error error;
    if (!lmdb_open(cursor, &record, &error))
        return;
    while (record.key.data) {
        REQUIRE(record.key.size <= sizeof room && record.content.size >= sizeof(struct uuid));
        struct slice last = {memcpy(room, record.key.data, record.key.size), record.key.size};
        if (!lmdb_next(cursor, last, &record, &error))
            return;
        if (!record.key.data) {
            REQUIRE(lmdb_seek(cursor, last, &record, &error) || error.status == REKEY_FAILED);
            return;
        }
        REQUIRE(slice_compare(last, record.key) < 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct format1 store = {create_file(), .folder = -1};
    struct slice input = {(const char *)data, size};
    for (off_t offset = 0; input.size; offset += SMALLEST_PAGE)
        REQUIRE(ftruncate(store.data, offset + SMALLEST_PAGE) == 0 &&
                file_write_at(store.data, take_piece(&input), offset));
    struct lmdb_cursor cursor = {.store = &store};
    read_records(&cursor);
    lmdb_close(&cursor);
    close(store.data);
    return 0;
}
