/* A form of compression. Each has a file in this folder, and a line in formats.c. */
#pragma once

#include "io/bulk_writer.h"
#include "io/input.h"

/* Bytes on their way out. Fill `plain`; the rest belongs to the output. Start from zeros. */
struct output_block {
    struct buffer plain, packed;
    uint32_t checksum;
    struct bulk_copy copy;
};

/* What a codec carries from block to block. Starts as zeros. */
struct packing {
    uint64_t block_count, plain_size;
    uint32_t checksum;
    struct buffer held;
    void *context;
};

struct codec {
    /* Reading, from the input's start. An `unpacker` is freed even if starting it failed. */
    bool (*start)(struct input *input, void **unpacker, rekey_error *error);
    bool (*unpack)(void *unpacker, struct buffer *bytes, size_t size,
                   rekey_error *error);       /* as input_read() */
    bool (*holds_more)(const void *unpacker); /* without reading from the input */
    void (*free)(void *unpacker);

    /* Writing. Optional: fills `packed`, on many threads at once. */
    bool (*pack)(struct output_block *block, rekey_error *error);
    /* Appends what goes before the block's `packed`, or after the last block if that is NULL.
     * A form that is only read lacks this. */
    bool (*frame)(struct packing *packing, const struct output_block *block, struct buffer *bytes,
                  rekey_error *error);
    void (*free_packing)(struct packing *packing); /* optional */
};

extern const struct codec GZIP_CODEC, ZSTD_CODEC, BZIP2_CODEC, XZ_CODEC, ZIP_CODEC;
