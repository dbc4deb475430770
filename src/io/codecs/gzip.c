#include "io/codecs/codec.h"
#include "io/codecs/feed.h"

#include <endian.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#include <zlib.h>

/* ---- Reading ---- */

enum stage {
    BETWEEN_MEMBERS,
    IN_HEADER,
    IN_DATA
};

struct unpacker {
    struct feed feed;
    enum stage stage;
    bool filled;                    /* all the room that it was last given, and so may hold more */
    struct isal_gzip_header header; /* isal_inflate() would forget it between two blocks */
    struct inflate_state inflater;
};

static void begin_member(struct unpacker *unpacker) {
    isal_inflate_init(&unpacker->inflater);
    unpacker->inflater.crc_flag = ISAL_GZIP_NO_HDR_VER;
    unpacker->header = (struct isal_gzip_header){0};
    unpacker->stage = IN_HEADER;
}

static bool start(struct input *input, void **started, rekey_error *error) {
    struct unpacker *unpacker = *started = calloc(1, sizeof *unpacker);
    if (!unpacker)
        return FAIL_MEMORY(error);
    unpacker->feed.input = input;
    begin_member(unpacker);
    return true;
}

static bool holds_more(const void *context) {
    const struct unpacker *unpacker = context;
    return unpacker->feed.rest.size || unpacker->filled;
}

static bool fail_damaged(const char *fault, rekey_error *error) {
    return FAIL(error, "not a sound gzip archive (%s); fetch it again, or drop .gz from its name",
                fault);
}

/* Tapes and some uploaders fill the last block up with zeros. */
static void skip_padding(struct unpacker *unpacker) {
    struct slice *rest = &unpacker->feed.rest;
    while (rest->size && !*rest->data)
        *rest = slice_from(*rest, 1);
    if (rest->size)
        begin_member(unpacker);
}

static bool read_header(struct unpacker *unpacker, rekey_error *error) {
    struct inflate_state *inflater = &unpacker->inflater;
    /* The library judges nothing before it has ten bytes, and less would pass for a cut. */
    bool foreign = inflater->block_state == ISAL_BLOCK_NEW_HDR && !inflater->tmp_in_size &&
                   *inflater->next_in != 0x1f;
    int code = isal_read_gzip_header(inflater, &unpacker->header);
    if (code == ISAL_DECOMP_OK)
        unpacker->stage = IN_DATA;
    return (!foreign && code >= 0) || fail_damaged("a wrong header", error);
}

static bool read_data(struct unpacker *unpacker, struct buffer *bytes, size_t size,
                      rekey_error *error) {
    struct inflate_state *inflater = &unpacker->inflater;
    inflater->next_out = (uint8_t *)bytes->data + bytes->size;
    inflater->avail_out = (uint32_t)size;
    int code = isal_inflate(inflater);
    if (code != ISAL_DECOMP_OK)
        return fail_damaged(code == ISAL_INCORRECT_CHECKSUM ? "a wrong checksum" : "invalid data",
                            error);
    bytes->size += size - inflater->avail_out;
    if (inflater->block_state == ISAL_BLOCK_FINISH)
        unpacker->stage = BETWEEN_MEMBERS;
    unpacker->filled = unpacker->stage == IN_DATA && !inflater->avail_out;
    return true;
}

static bool step(struct unpacker *unpacker, struct buffer *bytes, size_t size, rekey_error *error) {
    struct slice *rest = &unpacker->feed.rest;
    if (unpacker->stage == BETWEEN_MEMBERS) {
        skip_padding(unpacker);
        return true;
    }
    unpacker->inflater.next_in = (uint8_t *)rest->data;
    unpacker->inflater.avail_in = (uint32_t)rest->size;
    bool ok = unpacker->stage == IN_HEADER ? read_header(unpacker, error)
                                           : read_data(unpacker, bytes, size, error);
    *rest = slice_from(*rest, rest->size - unpacker->inflater.avail_in);
    return ok;
}

static bool unpack(void *context, struct buffer *bytes, size_t size, rekey_error *error) {
    struct unpacker *unpacker = context;
    if (!buffer_reserve(bytes, size))
        return FAIL_MEMORY(error);
    for (size_t before = bytes->size; bytes->size == before;) {
        if (!holds_more(unpacker) && !feed_next(&unpacker->feed, error))
            return false;
        if (!holds_more(unpacker))
            return unpacker->stage == BETWEEN_MEMBERS ||
                   FAIL(error, "the gzip archive is cut off; fetch it again");
        if (!step(unpacker, bytes, size, error))
            return false;
    }
    return true;
}

static void free_unpacker(void *context) {
    struct unpacker *unpacker = context;
    buffer_free(&unpacker->feed.block);
    free(unpacker);
}

/* ---- Writing ---- */

static bool pack(struct output_block *block, rekey_error *error) {
    struct slice plain = buffer_slice(&block->plain);
    size_t room = plain.size + plain.size / 64 + KIB; /* for bytes that do not shrink */
    struct deflater {
        struct isal_zstream stream;
        uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
    } *deflater = malloc(sizeof *deflater);
    buffer_clear(&block->packed);
    bool ok = deflater && buffer_reserve(&block->packed, room);
    if (ok) {
        struct isal_zstream *stream = &deflater->stream;
        memset(stream, 0, sizeof *stream); /* the next call leaves fields unset that are read */
        isal_deflate_stateless_init(stream);
        stream->level = 1; /* UUIDs are random, so higher levels gain little */
        stream->level_buf = deflater->tables;
        stream->level_buf_size = sizeof deflater->tables;
        stream->flush = FULL_FLUSH;
        stream->next_in = (uint8_t *)plain.data;
        stream->avail_in = (uint32_t)plain.size;
        stream->next_out = (uint8_t *)block->packed.data;
        stream->avail_out = (uint32_t)room;
        ok = isal_deflate_stateless(stream) == COMP_OK;
        block->packed.size = stream->total_out;
        block->checksum = crc32_gzip_refl(0, (const uint8_t *)plain.data, plain.size);
    }
    free(deflater);
    return ok || FAIL_MEMORY(error);
}

/* The blocks are joined into one member, since some readers stop after the first. */
static bool frame(struct packing *packing, const struct output_block *block, struct buffer *bytes,
                  rekey_error *error) {
    /* The header holds no name and no time, so equal data gives equal files. */
    if (!packing->block_count++)
        buffer_append_slice(bytes, SLICE("\x1f\x8b\x08\0\0\0\0\0\0\x03"));
    if (block) {
        packing->checksum =
            (uint32_t)crc32_combine(packing->checksum, block->checksum, (z_off_t)block->plain.size);
        packing->plain_size += block->plain.size;
    } else {
        const uint32_t trailer[] = {htole32(packing->checksum),
                                    htole32((uint32_t)packing->plain_size)};
        buffer_append_slice(bytes, SLICE("\x03\0")); /* an empty last block */
        buffer_append(bytes, trailer, sizeof trailer);
    }
    return buffer_check(bytes, error);
}

const struct codec GZIP_CODEC = {start, unpack, holds_more, free_unpacker, pack, frame, NULL};
