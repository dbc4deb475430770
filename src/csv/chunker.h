/* Cuts a source into chunks of whole rows, and enforces the limits on a row. */
#pragma once

#include "csv/scanner.h"
#include "io/source.h"

#define CSV_ROW_MAX_BYTES (16 * MIB)
#define CSV_MAX_COLUMNS 16384

/* A chunk passes `bytes` only to finish its first row. */
struct chunk_size {
    size_t bytes, rows;
};

struct chunker {
    struct source source;
    const char *name; /* for messages */
    char delimiter;
    struct buffer carry; /* read, but in no chunk yet */
    uint64_t line;
    size_t appetite; /* the bytes that last filled a chunk's quota of rows; 0 if none did */
    bool source_ended;
    bool malformed; /* the last failure lay in the text as this delimiter splits it */
};

/* Goes to the start. As input_rewind(). */
void chunker_rewind(struct chunker *chunker, char delimiter, bool last);

/* Fills the chunk with the next rows: at least one, unless it is the last chunk. The rows before a
 * fault are delivered before the failure. */
MUST_USE bool chunker_next(struct chunker *chunker, struct chunk_size size, struct csv_chunk *chunk,
                           rekey_error *error);

/* Whether the chunk is the first of a file with a byte-order mark, which belongs to no row. */
static inline bool chunk_has_mark(const struct csv_chunk *chunk) {
    return csv_chunk_rows(chunk)->start > 0;
}
