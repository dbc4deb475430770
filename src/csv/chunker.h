/* Cuts a source into chunks of whole rows, and enforces the limits on a row. */
#pragma once

#include "csv/scanner.h"
#include "io/source.h"

struct chunker {
    struct source source;
    const char *name; /* for messages */
    char delimiter;
    struct quoting quoting;
    struct buffer carry; /* read, but in no chunk yet */
    uint64_t line, bytes_given;
    size_t bytes_per_quota; /* the bytes that last filled a chunk's quota of rows; 0 if none did */
    bool source_ended;
    bool malformed; /* the last failure lay in the text as this delimiter splits it */
};

/* Goes to the start. As input_rewind(). */
void chunker_rewind(struct chunker *chunker, char delimiter, bool last);

/* Fills the chunk with the next rows: at least one, unless it is the last chunk. The rows before a
 * fault are delivered before the failure. */
MUST_USE bool chunker_next(struct chunker *chunker, struct chunk_size size, struct csv_chunk *chunk,
                           rekey_error *error);
