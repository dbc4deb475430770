/* Each block of 64 bytes becomes masks with one bit per byte. A running XOR over the quote mask
 * then marks everything inside quotes, doubled quotes included, with no branches. That would be
 * wrong after a quote that is only text (27" screen), so each quote that seems to open a field is
 * checked, and one that does not is struck from the mask before the XOR is taken again.
 * A byte that a backslash escapes is struck from every mask first. */
#include "csv/scanner.h"

#include "base/byte_mask.h"

enum {
    BLOCK = CSV_BLOCK
};

struct masks {
    uint64_t quotes, delimiters, returns, feeds, backslashes;
};

struct scanner {
    const char *bytes;
    size_t size;
    struct csv_scan *scan;
    uint64_t *separators;
    struct csv_row *row; /* the one being read */

    uint32_t line;

    /* About the last byte of the block before. */
    uint64_t was_inside; /* all ones or none */
    uint64_t was_boundary, was_closing_quote, was_return, was_escape;
};

static struct masks classify(const char *block, const struct csv_scan *scan) {
    return (struct masks){scan->quoting.no_quotes ? 0 : byte_mask(block, '"'),
                          byte_mask(block, scan->delimiter), byte_mask(block, '\r'),
                          byte_mask(block, '\n'),
                          scan->quoting.backslash ? byte_mask(block, '\\') : 0};
}

static uint64_t running_xor(uint64_t bits) {
    for (int shift = 1; shift < BLOCK; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

/* The bytes that follow an odd number of backslashes. Subtracting a run from the alternating bits
 * turns every second bit from its start on, and that of the byte after it if the run is odd. */
static uint64_t find_escaped(struct scanner *scanner, uint64_t backslashes) {
    const uint64_t odd_bits = 0xaaaaaaaaaaaaaaaa;
    backslashes &= ~scanner->was_escape;
    uint64_t turned = ((backslashes << 1 | odd_bits) - backslashes) ^ odd_bits;
    uint64_t escaped = turned ^ (backslashes | scanner->was_escape);
    scanner->was_escape = (turned & backslashes) >> 63;
    return escaped;
}

static bool is_escaped(const struct scanner *scanner, size_t at) {
    size_t start = at;
    while (scanner->scan->quoting.backslash && start && scanner->bytes[start - 1] == '\\')
        start--;
    return (at - start) % 2;
}

static bool is_boundary(const struct scanner *scanner, size_t at) {
    char c = scanner->bytes[at];
    return (c == scanner->scan->delimiter || c == '\n' || c == '\r') && !is_escaped(scanner, at);
}

static bool is_space(const struct scanner *scanner, size_t at) {
    char c = scanner->bytes[at];
    return (c == ' ' || c == '\t') && c != scanner->scan->delimiter;
}

static bool starts_field(const struct scanner *scanner, size_t at) {
    while (at > scanner->scan->start && is_space(scanner, at - 1))
        at--;
    return at == scanner->scan->start || is_boundary(scanner, at - 1);
}

static bool ends_field(const struct scanner *scanner, size_t at) {
    while (at < scanner->size && is_space(scanner, at))
        at++;
    return at >= scanner->size || is_boundary(scanner, at);
}

/* Returns the bytes inside quotes, opening quotes among them, and strikes out those that are text.
 */
static uint64_t find_inside(const struct scanner *scanner, size_t base, uint64_t *quotes,
                            uint64_t boundaries) {
    uint64_t plausible = boundaries << 1 | scanner->was_boundary | scanner->was_closing_quote;
    for (;;) {
        uint64_t inside = running_xor(*quotes) ^ scanner->was_inside;
        uint64_t doubtful = *quotes & inside & ~(plausible | *quotes << 1);
        if (!doubtful)
            return inside;
        uint64_t first = doubtful & -doubtful;
        if (starts_field(scanner, base + lowest_bit(first)))
            plausible |= first;
        else
            *quotes &= ~first;
    }
}

static size_t start_of_field(const struct scanner *scanner, size_t at) {
    while (at > scanner->row->start &&
           !(scanner->separators[(at - 1) / BLOCK] >> (at - 1) % BLOCK & 1))
        at--;
    return at;
}

/* Returns false at a fault, which ends the scan. */
static bool check_after_quote(struct scanner *scanner, size_t at) {
    if (ends_field(scanner, at))
        return true;
    scanner->row->text_after_quote = true;
    size_t field = start_of_field(scanner, at);
    if (!count_line_ends((struct slice){scanner->bytes + field, at - field}))
        return true;
    scanner->scan->fault = CSV_BROKEN_QUOTE;
    scanner->scan->fault_offset = field;
    return false;
}

static bool is_crlf(const struct scanner *scanner, size_t at) {
    return memcmp(scanner->bytes + at, "\r\n", 2) == 0;
}

/* Whether a block holds a line end cannot be foreseen. So this has no branch, and unless `really`,
 * what it writes is written over later. */
static void end_row(struct scanner *scanner, size_t at, bool really) {
    scanner->row->end = (uint32_t)at;
    scanner->row[1] = (struct csv_row){.start = (uint32_t)(at + 1 + is_crlf(scanner, at)),
                                       .line = (scanner->line + 1) & INT32_MAX};
    scanner->row += really;
    scanner->line += really;
}

static bool scan_block(struct scanner *scanner, size_t base) {
    struct masks masks = classify(scanner->bytes + base, scanner->scan);
    uint64_t escaped_ends = 0;
    if (masks.backslashes | scanner->was_escape) {
        uint64_t escaped = find_escaped(scanner, masks.backslashes);
        escaped_ends = (masks.returns | masks.feeds) & escaped;
        masks = (struct masks){masks.quotes & ~escaped, masks.delimiters & ~escaped,
                               masks.returns & ~escaped, masks.feeds & ~escaped, 0};
    }
    uint64_t boundaries = masks.delimiters | masks.returns | masks.feeds;
    uint64_t line_ends =
        masks.returns | (masks.feeds & ~(masks.returns << 1 | scanner->was_return));
    uint64_t quotes = masks.quotes;
    uint64_t inside = find_inside(scanner, base, &quotes, boundaries);
    uint64_t closing = quotes & ~inside;
    uint64_t after_quote = (closing << 1 | scanner->was_closing_quote) & ~(boundaries | quotes);

    scanner->separators[base / BLOCK] = masks.delimiters & ~inside;
    scanner->separators[base / BLOCK + 1] = 0;
    scanner->was_inside = -(inside >> 63);
    scanner->was_boundary = boundaries >> 63;
    scanner->was_closing_quote = closing >> 63;
    scanner->was_return = masks.returns >> 63;

    if (!(escaped_ends | after_quote | (line_ends & inside))) {
        do
            end_row(scanner, base + lowest_bit(line_ends | UINT64_C(1) << 63), line_ends);
        while (line_ends &= line_ends - 1);
        return true;
    }
    for (uint64_t events = line_ends | escaped_ends | after_quote; events; events &= events - 1) {
        uint64_t event = events & -events;
        size_t at = base + lowest_bit(event);
        if (event & escaped_ends) /* the LF of a CRLF is an event of its own here */
            scanner->line += !is_crlf(scanner, at);
        else if (event & inside)
            scanner->line++;
        else if (!(event & after_quote))
            end_row(scanner, at, true);
        else if (!check_after_quote(scanner, at))
            return false;
    }
    return true;
}

/* Deals with what follows the last line end. */
static void finish(struct scanner *scanner) {
    size_t size = scanner->size;
    if (scanner->was_inside) {
        scanner->scan->fault = CSV_IN_QUOTES;
        scanner->scan->fault_offset = start_of_field(scanner, size);
    } else if (scanner->scan->at_end && scanner->row->start < size) {
        end_row(scanner, size, true);
        scanner->row->start = (uint32_t)size;
    }
}

HOT_LOOP bool csv_scan(struct csv_chunk *chunk, struct csv_scan *scan, rekey_error *error) {
    size_t size = chunk->bytes.size, max_rows = size_min(scan->max_rows, size + 1);
    vector_clear(&chunk->separators);
    vector_clear(&chunk->rows);
    if (!buffer_reserve(&chunk->bytes, CSV_PADDING) ||
        !vector_reserve(&chunk->separators, size / BLOCK + 2) ||
        !vector_reserve(&chunk->rows, max_rows + BLOCK + 1))
        return FAIL_MEMORY(error);
    memset(chunk->bytes.data + size, 0, CSV_PADDING);

    struct csv_row *rows = chunk->rows.items;
    struct scanner scanner = {.bytes = chunk->bytes.data,
                              .size = size,
                              .scan = scan,
                              .separators = chunk->separators.items,
                              .row = rows};
    rows[0] = (struct csv_row){.start = (uint32_t)scan->start};
    scan->fault = CSV_SOUND;

    for (size_t base = 0; scanner.row < rows + max_rows && scan_block(&scanner, base);
         base += BLOCK)
        if (base + BLOCK > size) {
            finish(&scanner);
            break;
        }
    size_t count = (size_t)(scanner.row - rows);
    /* After a CR, an LF may yet come. */
    count -= count && !scan->at_end && rows[count].start == size && scanner.bytes[size - 1] == '\r';
    chunk->row_count = size_min(count, max_rows);
    if (count >= max_rows)
        scan->fault = CSV_SOUND;
    return true;
}

HOT_LOOP size_t csv_split(const struct csv_chunk *chunk, const struct csv_row *row, uint32_t *ends,
                          size_t room) {
    return csv_split_inline(chunk, row, ends, room);
}

size_t csv_cell_count(const struct csv_chunk *chunk, const struct csv_row *row) {
    return csv_split(chunk, row, &(uint32_t){0}, 1);
}

size_t csv_column_at(const struct csv_chunk *chunk, const struct csv_row *row, uint32_t offset) {
    return csv_cell_count(chunk, &(struct csv_row){.start = row->start, .end = offset}) - 1;
}

size_t count_line_ends(struct slice text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == '\r' || (text.data[i] == '\n' && !(i && text.data[i - 1] == '\r'));
    return count;
}

void csv_chunk_free(struct csv_chunk *chunk) {
    buffer_free(&chunk->bytes);
    vector_free(&chunk->separators);
    vector_free(&chunk->rows);
}
