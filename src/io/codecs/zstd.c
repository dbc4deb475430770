#include "base/threads.h"
#include "io/codecs/codec.h"
#include "io/codecs/feed.h"

#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define LEVEL 1 /* UUIDs are random, so higher levels gain little for several times the work */
#define JOB_BYTES MIB
#define WORKERS_MAX 16

/* ---- Reading ---- */

struct unpacker {
    struct feed feed;
    ZSTD_DCtx *context;
    bool between_frames;
    bool filled; /* all the room that it was last given, and so may hold more */
};

static bool start(struct input *input, void **started, rekey_error *error) {
    struct unpacker *unpacker = *started = malloc(sizeof *unpacker);
    if (unpacker)
        *unpacker = (struct unpacker){.feed.input = input, .context = ZSTD_createDCtx()};
    return (unpacker && unpacker->context) || FAIL_MEMORY(error);
}

static bool holds_more(const void *context) {
    const struct unpacker *unpacker = context;
    return unpacker->feed.rest.size || unpacker->filled;
}

static bool fail_unpacking(size_t code, rekey_error *error) {
    if (ZSTD_getErrorCode(code) == ZSTD_error_memory_allocation)
        return FAIL_MEMORY(error);
    if (ZSTD_getErrorCode(code) == ZSTD_error_frameParameter_windowTooLarge)
        return FAIL(error, "the Zstandard archive's window is over the limit of 128 MiB; unpack it "
                           "first, with zstd -d --long=31");
    return FAIL(error,
                "not a sound Zstandard archive (%s); fetch it again, or drop .zst from its name",
                ZSTD_getErrorName(code));
}

/* The window may be large, and the file stays open while its output is published. */
static bool end(struct unpacker *unpacker, rekey_error *error) {
    ZSTD_freeDCtx(unpacker->context);
    unpacker->context = NULL;
    return unpacker->between_frames ||
           FAIL(error, "the Zstandard archive is cut off; fetch it again");
}

static bool unpack(void *context, struct buffer *bytes, size_t size, rekey_error *error) {
    struct unpacker *unpacker = context;
    struct feed *feed = &unpacker->feed;
    if (!buffer_reserve(bytes, size))
        return FAIL_MEMORY(error);
    ZSTD_outBuffer out = {bytes->data + bytes->size, size, 0};
    while (!out.pos) {
        if (!unpacker->context)
            return end(unpacker, error);
        if (!holds_more(unpacker) && !feed_next(feed, error))
            return false;
        if (!holds_more(unpacker))
            return end(unpacker, error);
        ZSTD_inBuffer in = {feed->rest.data, feed->rest.size, 0};
        size_t code = ZSTD_decompressStream(unpacker->context, &out, &in);
        if (ZSTD_isError(code))
            return fail_unpacking(code, error);
        feed->rest = slice_from(feed->rest, in.pos);
        unpacker->between_frames = code == 0;
        unpacker->filled = code && out.pos == size;
    }
    bytes->size += out.pos;
    return true;
}

static void free_unpacker(void *context) {
    struct unpacker *unpacker = context;
    ZSTD_freeDCtx(unpacker->context);
    buffer_free(&unpacker->feed.block);
    free(unpacker);
}

/* ---- Writing ----
 * A frame for each block would let a copy that is cut between two pass for whole. Only the
 * library's own threads can share the work on a single frame. */

static bool compress(struct packing *packing, struct slice plain, ZSTD_EndDirective directive,
                     struct buffer *bytes, rekey_error *error) {
    ZSTD_inBuffer in = {plain.data, plain.size, 0};
    size_t left;
    do {
        if (!buffer_reserve(bytes, ZSTD_CStreamOutSize()))
            return FAIL_MEMORY(error);
        ZSTD_outBuffer out = {bytes->data, bytes->capacity - 1, bytes->size};
        left = ZSTD_compressStream2(packing->context, &out, &in, directive);
        if (ZSTD_isError(left))
            return FAIL(error, "cannot compress: %s", ZSTD_getErrorName(left));
        bytes->size = out.pos;
    } while (directive == ZSTD_e_end ? left : in.pos < in.size);
    return true;
}

static bool start_packing(struct packing *packing, bool large, rekey_error *error) {
    ZSTD_CCtx *context = packing->context = ZSTD_createCCtx();
    if (!context)
        return FAIL_MEMORY(error);
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(context, ZSTD_c_jobSize, JOB_BYTES);
    ZSTD_CCtx_setParameter(context, ZSTD_c_nbWorkers,
                           large ? (int)size_min(threads_available(), WORKERS_MAX) : 0);
    return true;
}

/* The start is held back until it shows whether threads are worth their memory. */
static bool frame(struct packing *packing, const struct output_block *block, struct buffer *bytes,
                  rekey_error *error) {
    struct slice plain = block ? buffer_slice(&block->plain) : SLICE("");
    if (!packing->context) {
        buffer_append_slice(&packing->held, plain);
        plain = buffer_slice(&packing->held);
        if (!buffer_check(&packing->held, error))
            return false;
        if (block && plain.size < 2 * JOB_BYTES)
            return true;
        if (!start_packing(packing, block, error))
            return false;
    }
    bool ok = compress(packing, plain, block ? ZSTD_e_continue : ZSTD_e_end, bytes, error);
    buffer_free(&packing->held);
    return ok;
}

static void free_packing(struct packing *packing) {
    ZSTD_freeCCtx(packing->context);
    buffer_free(&packing->held);
}

const struct codec ZSTD_CODEC = {start, unpack, holds_more,  free_unpacker,
                                 NULL,  frame,  free_packing};
