/* This looks at every byte of the file once for each ID column. So the row is sifted 64 bytes at a
 * time for three characters of the ID, and only where those stand is it read. */
#include "rewrite/checks/echoes.h"

#include "base/byte_mask.h"

#include <ctype.h>

#include <xxhash.h>

/* The limits keep time and memory linear, whatever a row holds. */
enum {

    CELL_IDS_MAX = 16,
    ROW_ECHOES_MAX = 256
};

enum {
    NUMBER_SIZE_MIN = 4
};

struct search {
    const struct batch *batch;
    const char *bytes;
    struct buffer *found;

    const struct csv_row *row;
    const struct span *spans, *spans_end; /* of the row */
    size_t row_echoes;
};

static bool is_letter(char c) {
    return isalpha((unsigned char)c) || (uint8_t)c >= 0x80;
}

/* With no digit next to it, leading zeros aside; and if it has none itself, no letter. */
static bool stands_alone(struct slice row, const char *start, struct slice id) {
    const char *end = start + id.size;
    char after = (char)(end < row.data + row.size ? *end : ' ');
    while (!is_digit(after) && is_digit(*id.data) && start > row.data && start[-1] == '0')
        start--;
    char before = (char)(start > row.data ? start[-1] : ' ');
    return !is_digit(before) && !is_digit(after) &&
           (has_digit(id) || (!is_letter(before) && !is_letter(after)));
}

static bool could_stand_for(char found, char wanted) {
    return found == wanted ||
           (is_digit(wanted) ? is_digit(found) : is_letter(wanted) && is_letter(found));
}

/* Whether the column's text reaches the output unasked, as does what a pattern leaves. */
static bool is_watched(const struct plan *plan, size_t column) {
    for (size_t i = 0; plan->roles[column] == COLUMN_ID && i < plan->ids->count; i++)
        if (plan->layout->wanted.items[i] == column)
            return plan->ids->items[i].pattern;
    return plan->roles[column] == COLUMN_COPIED;
}

/* That of the whole ID, if its prefix stands before the number too. */
static size_t size_found(const struct search *search, const struct span *span, struct slice id,
                         size_t offset) {
    struct slice whole = batch_id(search->batch, span);
    bool has_prefix =
        !is_digit(*whole.data) &&
        slice_ends_with((struct slice){search->bytes, offset}, slice_between(whole.data, id.data));
    return has_prefix ? whole.size : id.size;
}

/* Notes what starts at `offset`, if it is the ID or a neighbour. */
OUT_OF_LINE static void examine(struct search *search, const struct span *span, struct slice id,
                                size_t offset) {
    const struct csv_chunk *chunk = search->batch->chunk;
    const char *text = search->bytes + offset;
    size_t stem = id.size - echo_open_size(id.size), last = id.size - 1;
    if (!could_stand_for(text[last], id.data[last]) ||
        !could_stand_for(text[stem], id.data[stem]) || (*text == '0' && *id.data != '0') ||
        !stands_alone(csv_row_text(chunk, search->row), text, id) ||
        memcmp(text, id.data, stem) != 0)
        return;
    search->row_echoes++;
    size_t column = csv_column_at(chunk, search->row, (uint32_t)offset);
    if (!is_watched(search->batch->plan, column))
        return;
    uint64_t seed = column << 24 | (uint64_t)span->id_index << 16 |
                    (uint64_t)(uint8_t)text[stem] << 8 | (uint8_t)text[last];
    struct echo echo = {XXH3_64bits_withSeed(id.data, id.size, seed),
                        (uint32_t)(search->row - csv_chunk_rows(chunk)), (uint16_t)column,
                        span->id_index,
                        .id_size = size_min(size_found(search, span, id, offset), 7) & 7};
    if (memcmp(text + stem, id.data + stem, id.size - stem) != 0)
        echo.likeness =
            stem == last || text[stem] == id.data[stem] ? ECHO_LAST_DIFFERS : ECHO_LAST_TWO_DIFFER;
    buffer_append(search->found, &echo, sizeof echo);
}

static struct slice without_zeros(struct slice id) {
    while (id.size > 1 && id.data[0] == '0' && is_digit(id.data[1]))
        id = slice_from(id, 1);
    return id;
}

/* 1001 gives #1001 away, and SO-001001 too. A short number tells too little without its prefix. */
static struct slice telling_part(struct slice id) {
    if (is_digit(*id.data))
        return without_zeros(id);
    struct slice rest = id;
    while (rest.size && !is_digit(*rest.data))
        rest = slice_from(rest, 1);
    rest = without_zeros(rest);

    for (size_t i = 0; i < rest.size; i++)
        if (!is_digit(rest.data[i]))
            return id;
    return rest.size >= NUMBER_SIZE_MIN ? rest : id;
}

/* Where a one-character ID or a neighbour may stand. */
OUT_OF_LINE static uint64_t sift_for_character(const char *text, char wanted) {
    uint64_t places = 0;
    for (int i = 0; i < MASK_BYTES; i++)
        places |= (uint64_t)could_stand_for(text[i], wanted) << i;
    return places;
}

/* The same for any ID, by the last three characters that its neighbours share, or fewer. */
static uint64_t sift(const char *text, struct slice id) {
    if (id.size >= 5) {
        const char *shared = id.data + id.size - 5;
        text += id.size - 5;
        return byte_mask(text, shared[0]) & byte_mask(text + 1, shared[1]) &
               byte_mask(text + 2, shared[2]);
    }
    if (id.size == 1)
        return sift_for_character(text, *id.data);
    return byte_mask(text, id.data[0]) &
           (id.size == 4 ? byte_mask(text + 1, id.data[1]) : UINT64_MAX);
}

/* Between the row's spans. */
static void search_row(struct search *search, const struct span *span) {
    const struct slice id = telling_part(batch_id(search->batch, span));
    size_t at = search->row->start;
    for (const struct span *next = search->spans;; at = next++->end) {
        size_t end = next < search->spans_end ? next->start : search->row->end;
        for (; at + id.size <= end; at += MASK_BYTES)
            for (uint64_t places =
                     sift(search->bytes + at, id) & bits_below(end - id.size + 1 - at);
                 places && search->row_echoes < ROW_ECHOES_MAX; places &= places - 1)
                examine(search, span, id, at + lowest_bit(places));
        if (next == search->spans_end)
            break;
    }
}

HOT_LOOP void echoes_find(const struct batch *batch, struct buffer *found) {
    struct echoes counts = {0};
    buffer_append(found, &counts, sizeof counts);
    struct search search = {batch, batch->chunk->bytes.data, found,
                            .row = csv_chunk_rows(batch->chunk)};
    const struct span *const end = batch_spans_end(batch);
    for (const struct span *span = batch->spans.items; span < end;) {
        if (span->type != SPAN_ID) {
            span++;
            continue;
        }
        while (search.row->end < span->start)
            search.row++;
        search.spans = search.spans_end = span;
        while (search.spans_end < end && search.spans_end->start <= search.row->end)
            search.spans_end++;
        search.row_echoes = 0;
        for (size_t column = SIZE_MAX, in_cell = 0; span < search.spans_end; span++) {
            if (span->type != SPAN_ID)
                continue;
            in_cell = span->id_index == column ? in_cell + 1 : 0;
            column = span->id_index;
            counts.rows_with_id[column] += !in_cell;
            if (in_cell < CELL_IDS_MAX)
                search_row(&search, span);
        }
    }
    counts.count = (found->size - sizeof counts) / sizeof(struct echo);
    if (!found->failed)
        memcpy(found->data, &counts, sizeof counts);
}
