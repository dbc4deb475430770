#include "store/backup_file.h"

#include "base/json.h"
#include "base/text.h"

#include <xxhash.h>
#include <zstd.h>

#define MAGIC SLICE("rekey backup\n")
#define SECTION_MAX (64 * MIB)
#define KEYS_MAX (BACKUP_BLOCK_MAPPINGS * (size_t)KEY_MAX_SIZE)

/* What stands before a section's bytes. Its checksum follows them. */
struct head {
    uint32_t number; /* the format in the first section; else the count of mappings in it */
    uint32_t size;
};

/* Each covers the one before, so sections cannot be lost or swapped. */
static uint64_t section_checksum(struct slice section, uint64_t before) {
    return XXH3_64bits_withSeed(section.data, section.size, before);
}

/* ---- Writing ---- */

static size_t begin_section(struct backup_writer *writer) {
    size_t start = writer->bytes->size;
    buffer_append(writer->bytes, &(struct head){0}, sizeof(struct head));
    return start;
}

static bool end_section(struct backup_writer *writer, size_t start, size_t number,
                        rekey_error *error) {
    struct buffer *bytes = writer->bytes;
    if (!buffer_check(bytes, error))
        return false;
    struct slice section = slice_from(buffer_slice(bytes), start);
    struct head head = {htole32((uint32_t)number), htole32((uint32_t)(section.size - sizeof head))};
    memcpy(bytes->data + start, &head, sizeof head);
    writer->checksum = section_checksum(section, writer->checksum);
    buffer_append(bytes, &(uint64_t){htole64(writer->checksum)}, sizeof(uint64_t));
    return buffer_check(bytes, error);
}

bool backup_write_start(struct backup_writer *writer, const struct settings *settings,
                        rekey_error *error) {
    buffer_append_slice(writer->bytes, MAGIC);
    size_t start = begin_section(writer);
    writer->packer = ZSTD_createCCtx();
    return (writer->packer || FAIL_MEMORY(error)) &&
           json_append_text(writer->bytes, settings->document, JSON_COMPACT, error) &&
           end_section(writer, start, BACKUP_FORMAT, error);
}

/* UUIDs are random, so only the keys are worth compressing. */
static bool write_block(struct backup_writer *writer, rekey_error *error) {
    struct buffer *bytes = writer->bytes, *keys = &writer->keys, *uuids = &writer->uuids;
    size_t start = begin_section(writer), count = uuids->size / sizeof(struct uuid);
    size_t room = ZSTD_compressBound(keys->size);
    buffer_append_slice(bytes, buffer_slice(uuids));
    if (uuids->failed || !buffer_reserve(bytes, room))
        return FAIL_MEMORY(error);
    size_t size = ZSTD_compressCCtx(writer->packer, bytes->data + bytes->size, room, keys->data,
                                    keys->size, 1);
    if (ZSTD_isError(size))
        return FAIL(error, "cannot compress: %s", ZSTD_getErrorName(size));
    bytes->size += size;
    buffer_clear(keys);
    buffer_clear(uuids);
    return end_section(writer, start, count, error);
}

bool backup_write_mapping(struct backup_writer *writer, const struct mapping *mapping,
                          rekey_error *error) {
    char *room = buffer_extend(&writer->keys, KEY_HEAD_SIZE + (size_t)mapping->id_size);
    if (!room)
        return FAIL_MEMORY(error);
    mapping_key(mapping, room);
    mapping_digest_add(&writer->digest, mapping);
    buffer_append(&writer->uuids, &mapping->uuid, sizeof mapping->uuid);
    return writer->uuids.size < BACKUP_BLOCK_MAPPINGS * sizeof mapping->uuid ||
           write_block(writer, error);
}

bool backup_write_end(struct backup_writer *writer, rekey_error *error) {
    if (!buffer_check(&writer->uuids, error) || (writer->uuids.size && !write_block(writer, error)))
        return false;
    size_t start = begin_section(writer);
    const uint64_t digest[] = {htole64(writer->digest.count), htole64(writer->digest.sum)};
    buffer_append(writer->bytes, digest, sizeof digest);
    return end_section(writer, start, 0, error);
}

void backup_writer_free(struct backup_writer *writer) {
    buffer_free(&writer->keys);
    buffer_free(&writer->uuids);
    ZSTD_freeCCtx(writer->packer);
}

/* ---- Reading ---- */

static bool fail_damaged(const char *how, rekey_error *error) {
    return FAIL(error, "this backup is damaged (%s); fetch it again, or use an earlier one", how);
}

static bool fail_malformed(rekey_error *error) {
    return fail_damaged("a part is malformed", error);
}

/* The next `size` bytes, or fewer at the end. They are valid until the next call. */
static bool peek(struct backup_reader *reader, size_t size, struct slice *bytes,
                 rekey_error *error) {
    struct buffer *unread = &reader->unread;
    buffer_drop_front(unread, reader->taken);
    reader->taken = 0;
    for (size_t before = SIZE_MAX; unread->size < size && unread->size != before;) {
        before = unread->size;
        if (!reader->read(reader->context, unread, size_min(size - before, MIB), error))
            return false;
    }
    *bytes = slice_head(buffer_slice(unread), size);
    return true;
}

static bool peek_all(struct backup_reader *reader, size_t size, struct slice *bytes,
                     rekey_error *error) {
    return peek(reader, size, bytes, error) &&
           (bytes->size == size || fail_damaged("it is cut short", error));
}

static uint64_t number_at(const char *bytes) {
    uint64_t number;
    memcpy(&number, bytes, sizeof number);
    return le64toh(number);
}

static bool read_section(struct backup_reader *reader, size_t *number, struct slice *content,
                         rekey_error *error) {
    struct head head;
    struct slice bytes;
    if (!peek_all(reader, sizeof head, &bytes, error))
        return false;
    memcpy(&head, bytes.data, sizeof head);
    size_t size = sizeof head + le32toh(head.size);
    if (le32toh(head.size) > SECTION_MAX)
        return fail_malformed(error);
    if (!peek_all(reader, size + sizeof reader->checksum, &bytes, error))
        return false;
    reader->taken = bytes.size;
    reader->checksum = section_checksum(slice_head(bytes, size), reader->checksum);
    *number = le32toh(head.number);
    *content = slice_from(slice_head(bytes, size), sizeof head);
    return reader->checksum == number_at(bytes.data + size) ||
           fail_damaged("a part fails its checksum", error);
}

bool backup_read_start(struct backup_reader *reader, rekey_error *error) {
    struct slice bytes;
    if (!peek(reader, MAGIC.size, &bytes, error))
        return false;
    if (!slice_equal(bytes, MAGIC))
        return FAIL(error, "this is no backup, as `rekey backup` writes them; an export is for "
                           "`rekey import`, and an archive needs the ending of its name");
    reader->taken = bytes.size;
    size_t format;
    if (!read_section(reader, &format, &bytes, error))
        return false;
    if (format != BACKUP_FORMAT)
        return FAIL(
            error, "it has format %zu, from a newer rekey; this one reads format %d, so upgrade it",
            format, BACKUP_FORMAT);
    return settings_parse(bytes, 1, &reader->settings, error);
}

static bool unpack_block(struct backup_reader *reader, size_t count, struct slice content,
                         rekey_error *error) {
    if (count > BACKUP_BLOCK_MAPPINGS || count * sizeof(struct uuid) > content.size)
        return fail_malformed(error);
    if (!buffer_reserve(&reader->keys, KEYS_MAX) || !vector_reserve(&reader->mappings, count))
        return FAIL_MEMORY(error);
    struct slice packed = slice_from(content, count * sizeof(struct uuid));
    struct slice keys = {reader->keys.data,
                         ZSTD_decompress(reader->keys.data, KEYS_MAX, packed.data, packed.size)};
    if (ZSTD_isError(keys.size))
        return fail_malformed(error);

    for (size_t i = 0; i < count; i++) {
        if (keys.size < KEY_HEAD_SIZE || keys.size < key_size(keys.data))
            return fail_malformed(error);
        struct mapping read = mapping_from_key(keys.data), *mapping = &reader->mappings.items[i];
        if (!read.id_size || read.id_size > ID_MAX_BYTES ||
            read.kind >= reader->settings->kind_count)
            return fail_malformed(error);
        keys = slice_from(keys, KEY_HEAD_SIZE + (size_t)read.id_size);
        *mapping = (struct mapping){
            .id = read.id, .id_size = read.id_size, .kind = read.kind, .state = MAPPING_PROPOSED};
        memcpy(&mapping->uuid, content.data + i * sizeof(struct uuid), sizeof(struct uuid));
    }
    vector_set_count(&reader->mappings, count);
    return !keys.size || fail_malformed(error);
}

bool backup_read_block(struct backup_reader *reader, rekey_error *error) {
    size_t count;
    struct slice bytes;
    vector_clear(&reader->mappings);
    if (!read_section(reader, &count, &bytes, error))
        return false;
    reader->digest.count += count;
    if (count)
        return reader->skims || unpack_block(reader, count, bytes, error);
    if (bytes.size != 2 * sizeof(uint64_t) || number_at(bytes.data) != reader->digest.count)
        return fail_damaged("its count is wrong", error);
    reader->digest.sum = number_at(bytes.data + sizeof(uint64_t));
    reader->ended = true;
    return peek(reader, 1, &bytes, error) &&
           (!bytes.size || fail_damaged("something follows its end", error));
}

void backup_reader_free(struct backup_reader *reader) {
    settings_free(reader->settings);
    vector_free(&reader->mappings);
    buffer_free(&reader->unread);
    buffer_free(&reader->keys);
}
