#include "csv/chunker.h"

#include "csv/cell.h"

#include <inttypes.h>

void chunker_rewind(struct chunker *chunker, char delimiter, bool last) {
    source_rewind(&chunker->source, last);
    buffer_free(&chunker->carry);
    chunker->delimiter = delimiter;
    chunker->line = 1;
    chunker->bytes_given = 0;
    chunker->bytes_per_quota = 0;
    chunker->source_ended = chunker->malformed = false;
}

static bool fail_at(const struct chunker *chunker, const struct csv_chunk *chunk, size_t offset,
                    rekey_error *error) {
    uint64_t line =
        chunker->line + count_line_ends(slice_head(buffer_slice(&chunk->bytes), offset));
    error_blame(error, "%s:%" PRIu64 ": ", chunker->name, line);
    return false;
}

/* A slow pipe does not hold back the rows that have come. */
static bool fill(struct chunker *chunker, struct csv_chunk *chunk, size_t target, bool must_wait,
                 rekey_error *error) {
    struct buffer *bytes = &chunk->bytes;
    for (; bytes->size < target && !chunker->source_ended; must_wait = false) {
        if (!must_wait && source_has_stalled(&chunker->source))
            break;
        size_t before = bytes->size;
        if (!source_read(&chunker->source, bytes, target - before, error))
            return fail_at(chunker, chunk, bytes->size, error);
        chunker->source_ended = bytes->size == before;
    }
    return true;
}

static const char *limit_passed(const struct csv_chunk *chunk, const struct csv_row *row) {
    size_t size = row->end - row->start;
    if (size > CSV_ROW_MAX_BYTES)
        return "this row is over the limit of 16 MiB; is this a CSV file?";
    if (size >= CSV_MAX_COLUMNS && csv_cell_count(chunk, row) > CSV_MAX_COLUMNS)
        return "this row is over the limit of 16,384 columns; are its line ends missing?";
    return NULL;
}

/* Why no row can be had from the chunk, or NULL if more bytes may yet give one. */
static const char *obstacle(const struct chunker *chunker, const struct csv_chunk *chunk,
                            const struct csv_scan *scan) {
    bool too_long = chunk->bytes.size > scan->start + CSV_ROW_MAX_BYTES + strlen("\r");
    if (scan->fault == CSV_BROKEN_QUOTE)
        return "a quoted field opens here, runs over a line end and does not close properly, so no "
               "later row can be trusted; close the quote and double any quote inside it, or if "
               "quotes are only text here, add --no-quotes";
    if (scan->fault == CSV_IN_QUOTES && chunker->source_ended)
        return "a quoted field opens here and never closes; close the quote, check whether the "
               "file is cut off, or if quotes are only text here, add --no-quotes";
    if (scan->fault == CSV_IN_QUOTES && too_long)
        return "a quoted field opens here and takes the row over the limit of 16 MiB; is its "
               "closing quote missing?";
    return too_long ? "this row is over the limit of 16 MiB; is this a CSV file?" : NULL;
}

static bool fail_malformed(struct chunker *chunker, const struct csv_chunk *chunk, size_t offset,
                           const char *why, rekey_error *error) {
    chunker->malformed = true;
    struct slice near = slice_head(slice_from(buffer_slice(&chunk->bytes), offset), 4 * KIB);
    error_set(error, REKEY_FAILED, "%s%s", why, backslash_hint(chunker->quoting, near));
    return fail_at(chunker, chunk, offset, error);
}

static bool scan_until_a_row(struct chunker *chunker, struct chunk_size size,
                             struct csv_chunk *chunk, rekey_error *error) {
    size_t target =
        chunker->bytes_per_quota ? size_min(chunker->bytes_per_quota, size.bytes) : size.bytes;
    for (bool again = false;; again = true) {
        if (!fill(chunker, chunk, target, again, error))
            return false;
        bool marked =
            chunker->line == 1 && slice_starts_with(buffer_slice(&chunk->bytes), BYTE_ORDER_MARK);
        struct csv_scan scan = {.delimiter = chunker->delimiter,
                                .quoting = chunker->quoting,
                                .start = marked ? BYTE_ORDER_MARK.size : 0,
                                .max_rows = size.rows,
                                .at_end = chunker->source_ended};
        if (!csv_scan(chunk, &scan, error))
            return false;
        if (chunk->row_count)
            return true;
        const char *why = obstacle(chunker, chunk, &scan);
        if (why)
            return fail_malformed(chunker, chunk, scan.fault ? scan.fault_offset : 0, why, error);
        if (chunker->source_ended)
            return true;
        /* Doubling keeps the rescans of a long row linear. */
        target = size_max(target, size_min(2 * chunk->bytes.size, CSV_ROW_MAX_BYTES + KIB));
    }
}

bool chunker_next(struct chunker *chunker, struct chunk_size size, struct csv_chunk *chunk,
                  rekey_error *error) {
    buffer_clear(&chunk->bytes);
    buffer_append_slice(&chunk->bytes, buffer_slice(&chunker->carry));
    if (!buffer_check(&chunk->bytes, error) || !scan_until_a_row(chunker, size, chunk, error))
        return false;

    const struct csv_row *rows = csv_chunk_rows(chunk);
    for (size_t i = 0; i < chunk->row_count; i++) {
        const char *why = limit_passed(chunk, &rows[i]);
        if (why && i == 0)
            return fail_malformed(chunker, chunk, 0, why, error);
        if (why)
            chunk->row_count = i;
    }

    const struct csv_row *rest = &rows[chunk->row_count];
    buffer_clear(&chunker->carry);
    buffer_append_slice(&chunker->carry, slice_from(buffer_slice(&chunk->bytes), rest->start));
    chunk->bytes.size = rest->start;
    chunk->first_line = chunker->line;
    chunk->last = chunker->source_ended && !chunker->carry.size;
    chunker->line += rest->line;
    chunker->bytes_given += rest->start;
    chunk->file_size =
        chunker->source.codec ? chunker->bytes_given : chunker->source.input.position;
    /* Reading far more than the quota of rows can use would only be copied from chunk to chunk. */
    chunker->bytes_per_quota = chunk->row_count == size.rows ? rest->start + rest->start / 8 : 0;
    return buffer_check(&chunker->carry, error);
}
