#include "io/codecs/codec.h"

#include <endian.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

struct unpacker {
    struct input *input;
    struct buffer packed;
    z_stream inflater;
    bool between_members;
};

static bool start(struct input *input, void **started, rekey_error *error) {
    const int gzip_only = 16 + MAX_WBITS;
    struct unpacker *unpacker = *started = malloc(sizeof *unpacker);
    if (unpacker)
        *unpacker = (struct unpacker){.input = input, .between_members = true};
    return (unpacker && inflateInit2(&unpacker->inflater, gzip_only) == Z_OK) || FAIL_MEMORY(error);
}

static bool inflate_some(struct unpacker *unpacker, struct buffer *bytes, size_t size,
                         rekey_error *error) {
    z_stream *inflater = &unpacker->inflater;
    if (unpacker->between_members)
        inflateReset(inflater);
    inflater->next_out = (Bytef *)bytes->data + bytes->size;
    inflater->avail_out = (uInt)size;
    int code = inflate(inflater, Z_NO_FLUSH);
    bytes->size += size - inflater->avail_out;
    unpacker->between_members = code == Z_STREAM_END;
    if (code == Z_MEM_ERROR)
        return FAIL_MEMORY(error);
    return code == Z_OK || code == Z_STREAM_END ||
           FAIL(error, "not a sound gzip archive (%s); fetch it again, or drop .gz from its name",
                inflater->msg ? inflater->msg : zError(code));
}

static bool unpack(void *context, struct buffer *bytes, size_t size, rekey_error *error) {
    struct unpacker *unpacker = context;
    if (!buffer_reserve(bytes, size))
        return FAIL_MEMORY(error);
    for (size_t before = bytes->size; bytes->size == before;) {
        if (!unpacker->inflater.avail_in) {
            buffer_clear(&unpacker->packed);
            if (!input_read(unpacker->input, &unpacker->packed, 64 * KIB, error))
                return false;
            if (!unpacker->packed.size)
                return unpacker->between_members ||
                       FAIL(error, "the gzip archive is cut off; fetch it again");
            unpacker->inflater.next_in = (const Bytef *)unpacker->packed.data;
            unpacker->inflater.avail_in = (uInt)unpacker->packed.size;
        }
        if (!inflate_some(unpacker, bytes, size, error))
            return false;
    }
    return true;
}

static bool holds_more(const void *unpacker) {
    return ((const struct unpacker *)unpacker)->inflater.avail_in;
}

static void free_unpacker(void *context) {
    struct unpacker *unpacker = context;
    inflateEnd(&unpacker->inflater);
    buffer_free(&unpacker->packed);
    free(unpacker);
}

static bool pack(struct output_block *block, rekey_error *error) {
    struct slice plain = buffer_slice(&block->plain);
    z_stream deflater = {.next_in = (const Bytef *)plain.data, .avail_in = (uInt)plain.size};
    /* UUIDs are random, so higher levels gain little for several times the work. */
    if (deflateInit2(&deflater, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) !=
        Z_OK)
        return FAIL_MEMORY(error);
    const size_t flush_marker = 16;
    size_t room = deflateBound(&deflater, plain.size) + flush_marker;
    buffer_clear(&block->packed);
    deflater.next_out = buffer_extend(&block->packed, room);
    deflater.avail_out = (uInt)room;
    bool ok = deflater.next_out && deflate(&deflater, Z_SYNC_FLUSH) == Z_OK && deflater.avail_out;
    block->packed.size = deflater.total_out;
    block->checksum = (uint32_t)crc32_z(0, (const Bytef *)plain.data, plain.size);
    deflateEnd(&deflater);
    return ok || FAIL_MEMORY(error);
}

/* The blocks are joined into one member, since some readers stop after the first. */
static void frame(struct packing *packing, const struct output_block *block, struct buffer *bytes) {
    /* The header holds no name and no time, so equal data gives equal files. */
    if (!packing->block_count++)
        buffer_append_slice(bytes, SLICE("\x1f\x8b\x08\0\0\0\0\0\0\x03"));
    if (block) {
        packing->checksum =
            (uint32_t)crc32_combine(packing->checksum, block->checksum, (z_off_t)block->plain.size);
        packing->plain_size += block->plain.size;
        return;
    }
    const uint32_t trailer[] = {htole32(packing->checksum), htole32((uint32_t)packing->plain_size)};
    buffer_append_slice(bytes, SLICE("\x03\0")); /* an empty last block */
    buffer_append(bytes, trailer, sizeof trailer);
}

const struct codec GZIP_CODEC = {start, unpack, holds_more, free_unpacker, pack, frame};
