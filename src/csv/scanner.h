/* Finds where rows and cells end, 64 bytes at a time.
 *
 * The grammar is libcsv's. A quote opens a field only at its start, spaces aside; elsewhere it is
 * text. Within a quoted field a doubled quote is text. LF, CRLF and CR all end rows. */
#pragma once

#include "base/vector.h"
#include "csv/quoting.h"

#define CSV_ROW_MAX_BYTES (16 * MIB)
#define CSV_MAX_COLUMNS 16384
#define CSV_BLOCK 64
#define CSV_PADDING 128 /* this many bytes may be read past the end of a chunk */

/* A chunk passes `bytes` only to finish its first row. */
struct chunk_size {
    size_t bytes, rows;
};

/* For reading on one thread: small enough to stay in its cache. */
#define SEQUENTIAL_CHUNK ((struct chunk_size){256 * KIB, 8192})

struct csv_row {
    uint32_t start;
    uint32_t end;       /* before the line end; the next row's start is after it */
    uint32_t line : 31; /* counted from the chunk's first, which is 0 */
    bool text_after_quote : 1;
};

/* Whole rows. A zeroed chunk is empty, and a used one can be filled again. */
struct csv_chunk {
    struct buffer bytes;
    VECTOR(uint64_t) separators; /* a bit for each byte, set where a cell ends */
    VECTOR(struct csv_row) rows; /* room for each row, then one for where they end */
    size_t row_count;
    uint64_t first_line;
    bool last;          /* of its file */
    uint64_t file_size; /* in the last: unpacked, but in its own encoding where that is known */
};

enum csv_fault {
    CSV_SOUND,
    CSV_IN_QUOTES,   /* the bytes end within a quoted field */
    CSV_BROKEN_QUOTE /* a quoted field spans lines, and text follows its closing quote */
};

struct csv_scan {
    char delimiter;
    struct quoting quoting;
    size_t start;    /* of the first row */
    size_t max_rows; /* above 0 */
    bool at_end;     /* no more bytes will come, so the last row needs no line end */

    enum csv_fault fault; /* of the row after the last whole one */
    size_t fault_offset;  /* where the field at fault starts */
};

/* Indexes the whole rows at the start of the chunk's bytes. */
MUST_USE bool csv_scan(struct csv_chunk *chunk, struct csv_scan *scan, rekey_error *error);

static inline const struct csv_row *csv_chunk_rows(const struct csv_chunk *chunk) {
    return chunk->rows.items;
}

/* Whether the chunk is the first of a file with a byte-order mark, which belongs to no row. */
static inline bool chunk_has_mark(const struct csv_chunk *chunk) {
    return csv_chunk_rows(chunk)->start > 0;
}

/* In the file, where it starts. */
static inline uint64_t csv_row_line(const struct csv_chunk *chunk, const struct csv_row *row) {
    return chunk->first_line + row->line;
}

/* With its line end. */
static inline struct slice csv_row_bytes(const struct csv_chunk *chunk, const struct csv_row *row) {
    return (struct slice){chunk->bytes.data + row->start, row[1].start - row->start};
}

/* Without its line end. */
static inline struct slice csv_row_text(const struct csv_chunk *chunk, const struct csv_row *row) {
    return (struct slice){chunk->bytes.data + row->start, row->end - row->start};
}

/* The bits for a block of bytes that starts anywhere. Counted from its start, a row has much the
 * same number of blocks as the one before, which the processor can foresee. */
static inline uint64_t csv_separators_from(const struct csv_chunk *chunk, size_t offset) {
    const uint64_t *words = chunk->separators.items + offset / CSV_BLOCK;
    return words[0] >> offset % CSV_BLOCK | words[1] << 1 << (~offset % CSV_BLOCK);
}

/* Writes the offset at which each of the row's cells ends, up to `room` of them, and returns how
 * many cells there are. */
size_t csv_split(const struct csv_chunk *chunk, const struct csv_row *row, uint32_t *ends,
                 size_t room);

/* The same, for a HOT_LOOP to take in. */
static inline size_t csv_split_inline(const struct csv_chunk *chunk, const struct csv_row *row,
                                      uint32_t *ends, size_t room) {
    const uint32_t end = row->end;
    size_t count = 0;
    for (uint32_t base = row->start; base < end; base += CSV_BLOCK) {
        uint64_t bits = csv_separators_from(chunk, base) & bits_below(end - base);
        for (; count < room && bits; bits &= bits - 1)
            ends[count++] = base + (uint32_t)lowest_bit(bits);
        count += count_bits(bits);
    }
    if (count < room)
        ends[count] = end;
    return count + 1;
}

size_t csv_cell_count(const struct csv_chunk *chunk, const struct csv_row *row);

/* As it stands in the file, given the ends that csv_split() wrote. */
static inline struct slice csv_cell(const struct csv_chunk *chunk, const struct csv_row *row,
                                    const uint32_t *ends, size_t column) {
    uint32_t start = column ? ends[column - 1] + 1 : row->start;
    return (struct slice){chunk->bytes.data + start, ends[column] - start};
}

/* The column in which a byte of the row lies. */
size_t csv_column_at(const struct csv_chunk *chunk, const struct csv_row *row, uint32_t offset);

size_t count_line_ends(struct slice text);

void csv_chunk_free(struct csv_chunk *chunk);
