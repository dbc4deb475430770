/* A backup's bytes, to and from mappings. docs/backup.md has the format. */
#pragma once

#include "base/vector.h"
#include "store/digest.h"

enum {
    BACKUP_FORMAT = 1,
    BACKUP_BLOCK_MAPPINGS = 16384
};

/* ---- Writing ---- */

/* Appends to `bytes`, which the caller may empty at any time. Start the rest from zeros. */
struct backup_writer {
    struct buffer *bytes;
    struct mapping_digest digest;
    uint64_t checksum;
    struct buffer keys, uuids; /* of the next block */
    struct ZSTD_CCtx_s *packer;
};

MUST_USE bool backup_write_start(struct backup_writer *writer, const struct settings *settings,
                                 rekey_error *error);
MUST_USE bool backup_write_mapping(struct backup_writer *writer, const struct mapping *mapping,
                                   rekey_error *error);
MUST_USE bool backup_write_end(struct backup_writer *writer, rekey_error *error);
void backup_writer_free(struct backup_writer *writer);

/* ---- Reading ---- */

/* Set the first three, and start the rest from zeros. */
struct backup_reader {
    /* Appends up to about `size` bytes; none means the end. */
    bool (*read)(void *context, struct buffer *bytes, size_t size, rekey_error *error);
    void *context;
    bool skims; /* checks the checksums and the count, and leaves `mappings` empty */

    struct settings *settings;
    VECTOR(struct mapping) mappings; /* of one block, all MAPPING_PROPOSED */
    bool ended;
    struct mapping_digest digest; /* whole once it has ended */

    uint64_t checksum;
    struct buffer unread, keys;
    size_t taken; /* of `unread` */
};

/* Sets `settings`. */
MUST_USE bool backup_read_start(struct backup_reader *reader, rekey_error *error);

/* Replaces `mappings` with some that have passed their checksum, or else sets `ended`. */
MUST_USE bool backup_read_block(struct backup_reader *reader, rekey_error *error);

void backup_reader_free(struct backup_reader *reader);
