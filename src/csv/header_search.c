#include "csv/header_search.h"

#include "base/text.h"
#include "csv/cell.h"

#include <inttypes.h>

enum {
    HEADER_WITHIN_ROWS = 100
};

struct search {
    struct chunker *chunker;
    struct words wanted;
    struct csv_chunk chunk;
    struct cell_decoder decoder;
    VECTOR(uint32_t) ends;
    struct csv_header candidate;

    struct csv_header *best; /* the header, or else the row that came nearest */
    size_t best_matches;
    char rival_delimiter; /* splits the best row differently, and just as well */
    rekey_error fault;    /* the first in the text */
};

static bool next_row(struct search *search, size_t *index, const struct csv_row **row,
                     rekey_error *error) {
    struct csv_chunk *chunk = &search->chunk;
    if (*index == chunk->row_count && !chunk->last) {
        *index = 0;
        if (!chunker_next(search->chunker, (struct chunk_size){4 * KIB, HEADER_WITHIN_ROWS}, chunk,
                          error))
            return false;
        if (chunk->first_line == 1)
            search->best->marked = search->candidate.marked = chunk_has_mark(chunk);
    }
    *row = *index < chunk->row_count ? &csv_chunk_rows(chunk)[(*index)++] : NULL;
    return true;
}

static void start_over(struct search *search, char delimiter) {
    chunker_rewind(search->chunker, delimiter, false);
    search->chunk.row_count = 0;
    search->chunk.last = false;
}

static bool read_candidate(struct search *search, const struct csv_row *row, rekey_error *error) {
    const struct csv_chunk *chunk = &search->chunk;
    struct csv_header *header = &search->candidate;
    header->delimiter = search->chunker->delimiter;
    header->line = csv_row_line(chunk, row);
    header->column_count = csv_cell_count(chunk, row);
    buffer_clear(&header->name_text);
    vector_clear(&header->name_ends);
    if (!vector_reserve(&search->ends, header->column_count))
        return FAIL_MEMORY(error);
    uint32_t *ends = search->ends.items;
    csv_split(chunk, row, ends, header->column_count);

    for (size_t i = 0, start = row->start; i < header->column_count; start = ends[i++] + 1) {
        struct slice name = {chunk->bytes.data + start, ends[i] - start};
        if (!row->text_after_quote && !cell_decode(&search->decoder, name, &name, error))
            return false;
        buffer_append_slice(&header->name_text, slice_trim(name));
        if (!header_end_name(header, error))
            return false;
    }
    return true;
}

static bool is_found(const struct search *search) {
    return search->best_matches == search->wanted.count;
}

static bool consider(struct search *search, const struct csv_row *row, rekey_error *error) {
    if (!read_candidate(search, row, error))
        return false;
    struct csv_header *candidate = &search->candidate, *best = search->best;
    size_t matches = 0, columns[2];
    for (size_t i = 0; i < search->wanted.count; i++)
        matches += header_matches(candidate, search->wanted.items[i], columns) > 0;
    if (matches < search->best_matches)
        return true;

    bool higher = is_found(search) && candidate->line < best->line;
    if (is_found(search) && !higher && candidate->column_count > 1 && best->column_count > 1) {
        search->rival_delimiter = candidate->delimiter;
    } else if (matches > search->best_matches || higher ||
               candidate->column_count > best->column_count) {
        struct csv_header beaten = *best;
        *best = *candidate;
        *candidate = beaten;
        search->best_matches = matches;
        search->rival_delimiter = 0;
        buffer_clear(&best->bytes);
        buffer_append(&best->bytes, search->chunk.bytes.data + row->start,
                      row[1].start - row->start);
    }
    return buffer_check(&best->bytes, error);
}

static bool try_delimiter(struct search *search, char delimiter, rekey_error *error) {
    start_over(search, delimiter);
    size_t index = 0;
    for (int seen = 0; seen < HEADER_WITHIN_ROWS; seen++) {
        const struct csv_row *row;
        if (!next_row(search, &index, &row, error)) {
            /* It may be the delimiter that is at fault. */
            if (search->chunker->malformed && !search->fault.status)
                search->fault = *error;
            return search->chunker->malformed;
        }
        if (!row || (is_found(search) && csv_row_line(&search->chunk, row) > search->best->line))
            break;
        if (!row_is_filler(csv_row_text(&search->chunk, row), delimiter) &&
            !consider(search, row, error))
            return false;
    }
    return true;
}

static const char *hint_for(const struct csv_header *nearest) {
    struct slice row = buffer_slice(&nearest->bytes);
    if (memchr(row.data, '\0', row.size))
        return "it has NUL bytes: if it is UTF-16, add --encoding UTF-16LE or UTF-16BE";
    if (!text_is_utf8(row))
        return "it is not UTF-8: name its encoding, as in --encoding " USUAL_ENCODINGS;
    return "check the name, or give --delimiter or --no-header";
}

static bool fail_empty(const struct search *search, rekey_error *error) {
    return FAIL(error, "%s: the file is empty; did its export fail?", search->chunker->name);
}

/* Text has few control bytes, but for UTF-16, in which every second one may be NUL. */
static bool is_binary(struct slice start, char delimiter) {
    size_t controls = 0, nuls[2] = {0};
    for (size_t i = 0; i < start.size; i++) {
        char c = start.data[i];
        nuls[i % 2] += !c;
        controls += !c || ((uint8_t)c < ' ' && c != delimiter && !strchr("\t\n\f\r", c));
    }
    size_t most = size_max(nuls[0], nuls[1]), fewest = size_min(nuls[0], nuls[1]);
    bool is_wide = most > start.size / 5 && fewest <= most / 10;
    return !is_wide && controls > 3 + start.size / 20 && (most || !text_is_utf8(start));
}

/* Names what the file is, if its first bytes show that it is no text at all. */
static bool check_is_text(struct search *search, char delimiter, rekey_error *error) {
    struct buffer *start = &search->chunk.bytes;
    start_over(search, ',');
    buffer_clear(start);
    /* A pipe gives its first few bytes by themselves. */
    for (size_t before = SIZE_MAX;
         start->size != before && start->size < KIB &&
         !(start->size && source_has_stalled(&search->chunker->source));) {
        before = start->size;
        if (!source_read(&search->chunker->source, start, KIB, error))
            break; /* the fault will come up again, with its line */
    }
    if (format_check_is_text(buffer_slice(start), error) &&
        (!is_binary(buffer_slice(start), delimiter) ||
         FAIL(error, "this is a binary file, and no text; export it as CSV")))
        return true;
    error_prefix(error, "%s: ", search->chunker->name);
    return false;
}

static bool fail_not_found(struct search *search, rekey_error *error) {
    const struct csv_header *nearest = search->best;
    if (!check_is_text(search, 0, error))
        return false;
    if (search->fault.status && nearest->column_count < 2) {
        *error = search->fault;
        return false;
    }
    if (!nearest->column_count)
        return fail_empty(search, error);

    struct buffer lacking = {0}, seen = {0};
    size_t columns[2];
    for (size_t i = 0; i < search->wanted.count; i++)
        if (!header_matches(nearest, search->wanted.items[i], columns))
            buffer_printf(&lacking, "%s'%s'", lacking.size ? " or " : "", search->wanted.items[i]);
    header_list(nearest, &seen);
    error_set(error, REKEY_FAILED,
              "%s: no column %s in the first %d rows (%s); line %" PRIu64 " has %s",
              search->chunker->name, buffer_string(&lacking), HEADER_WITHIN_ROWS, hint_for(nearest),
              nearest->line, buffer_string(&seen));
    buffer_free(&lacking);
    buffer_free(&seen);
    return false;
}

static bool find(struct search *search, struct slice delimiters, rekey_error *error) {
    for (size_t i = 0; i < delimiters.size; i++)
        if (!try_delimiter(search, delimiters.data[i], error))
            return false;
    if (!is_found(search))
        return fail_not_found(search, error);
    /* Binary formats hold their column names too, between line ends that are there by chance. */
    if (search->best->line > 1 && !check_is_text(search, search->best->delimiter, error))
        return false;
    return !search->rival_delimiter ||
           FAIL(error,
                "%s:%" PRIu64 ": the header could be split on '%c' or on '%c'; choose with "
                "--delimiter",
                search->chunker->name, search->best->line, search->best->delimiter,
                search->rival_delimiter);
}

static void search_free(struct search *search) {
    csv_chunk_free(&search->chunk);
    cell_decoder_free(&search->decoder);
    vector_free(&search->ends);
    header_free(&search->candidate);
}

bool header_find(struct chunker *chunker, char delimiter, struct words wanted,
                 struct csv_header *header, rekey_error *error) {
    struct search search = {
        .chunker = chunker, .wanted = wanted, .decoder.quoting = chunker->quoting, .best = header};
    bool ok = find(&search, delimiter ? (struct slice){&delimiter, 1} : SLICE(",;\t|"), error);
    search_free(&search);
    return ok;
}

static bool number_columns(struct search *search, struct csv_header *header, rekey_error *error) {
    if (!check_is_text(search, header->delimiter, error))
        return false;
    start_over(search, header->delimiter);
    const struct csv_row *row;
    size_t index = 0;
    do {
        if (!next_row(search, &index, &row, error))
            return false;
        if (!row)
            return fail_empty(search, error);
    } while (row_is_filler(csv_row_text(&search->chunk, row), header->delimiter));

    header->column_count = csv_cell_count(&search->chunk, row);
    for (size_t i = 1; i <= header->column_count; i++) {
        buffer_printf(&header->name_text, "%zu", i);
        if (!header_end_name(header, error))
            return false;
    }
    return true;
}

bool header_number_columns(struct chunker *chunker, char delimiter, struct csv_header *header,
                           rekey_error *error) {
    struct search search = {.chunker = chunker, .best = header};
    header->delimiter = delimiter;
    bool ok = number_columns(&search, header, error);
    search_free(&search);
    return ok;
}
