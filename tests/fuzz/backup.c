/* Any bytes can be read as a backup within bounds, and what is read from them survives being
 * written and read again. Their checksums are mended first, or none would get past those. */
#include "fuzz.h"

#include "store/backup_file.h"

#include <xxhash.h>

static void mend_checksums(char *bytes, size_t size) {
    uint64_t checksum = 0;
    uint32_t head[2];
    for (size_t at = strlen("rekey backup\n"); at + sizeof head <= size;) {
        memcpy(head, bytes + at, sizeof head);
        size_t section = sizeof head + le32toh(head[1]);
        if (section + sizeof checksum > size - at)
            return;
        checksum = XXH3_64bits_withSeed(bytes + at, section, checksum);
        memcpy(bytes + at + section, &(uint64_t){htole64(checksum)}, sizeof checksum);
        at += section + sizeof checksum;
    }
}

static bool read_slice(void *context, struct buffer *bytes, size_t size, rekey_error *error) {
    struct slice *rest = context, part = slice_head(*rest, size);
    buffer_append_slice(bytes, part);
    *rest = slice_from(*rest, part.size);
    return buffer_check(bytes, error);
}

/* Whether it is sound. */
static bool copy_backup(struct slice bytes, struct buffer *copy, struct mapping_digest *digest) {
    struct backup_reader reader = {read_slice, .context = &bytes};
    struct backup_writer writer = {.bytes = copy};
    rekey_error error;
    bool ok = backup_read_start(&reader, &error);
    REQUIRE(!ok || backup_write_start(&writer, reader.settings, &error));
    while (ok && (ok = backup_read_block(&reader, &error)) && !reader.ended)
        for (size_t i = 0; i < vector_count(&reader.mappings); i++) {
            const struct mapping *mapping = &reader.mappings.items[i];
            REQUIRE(mapping->id_size && mapping->id_size <= ID_MAX_BYTES);
            REQUIRE(mapping->kind < reader.settings->kind_count);
            REQUIRE(backup_write_mapping(&writer, mapping, &error));
        }
    REQUIRE(!ok || backup_write_end(&writer, &error));
    *digest = writer.digest;
    backup_writer_free(&writer);
    backup_reader_free(&reader);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct buffer copies[3] = {0};
    struct mapping_digest first = {0}, second = {0};
    buffer_append(&copies[0], data, size);
    mend_checksums(copies[0].data, copies[0].size);
    if (copy_backup(buffer_slice(&copies[0]), &copies[1], &first)) {
        REQUIRE(copy_backup(buffer_slice(&copies[1]), &copies[2], &second));
        REQUIRE(first.count == second.count && first.sum == second.sum);
    }
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        buffer_free(&copies[i]);
    return 0;
}
