/* While the files agree, rows are compared where they lie. At a difference, a window of rows from
 * each file is searched for the nearest two that are equal. The rows before those form a gap, in
 * which the search is repeated for rows that are merely alike; what is left is paired by position,
 * and the surplus is missing or extra.
 *
 * A search costs as much as the rows that it passes over, and those are then disposed of. So the
 * time is linear even if every row differs. */
#include "commands/verify/align.h"

#include <stdlib.h>
#include <xxhash.h>

enum side {
    EXPECTED,
    ACTUAL
};

enum match {
    EQUAL,
    ALIKE
};

/* A number of rows, or a row's place, in each window. */
struct extent {
    size_t expected, actual;
};

/* Where a hash was first seen. */
struct sighting {
    uint64_t hash;
    uint32_t search; /* a slot of an earlier search is free */
    uint16_t index;
    uint8_t side;
};

enum {
    SIGHTINGS = 8 * WINDOW_ROWS /* two sides and two hashes a row fill at most half */
};

_Static_assert(WINDOW_ROWS - 1 <= UINT16_MAX, "a sighting's index must hold any row's");

/* ---- Reading the translation ---- */

static bool chunk_is_spent(const struct alignment *alignment) {
    return alignment->next_row == alignment->chunk.row_count;
}

static bool read_chunk(struct alignment *alignment, rekey_error *error) {
    struct csv_chunk *chunk = &alignment->chunk;
    alignment->next_row = 0;
    if (reader_next(alignment->translated, SEQUENTIAL_CHUNK, chunk, error))
        return true;
    if (!reader_met_malformed_text(alignment->translated))
        return false;
    /* A translation that was cut off within quotes is a finding, not a failure of the check. */
    chunk->row_count = 0;
    chunk->last = true;
    rekey_error fault = *error;
    alignment->comparison->counts[CHANGED_CELL]++;
    return findings_add(alignment->comparison->findings, error, "%s", fault.message);
}

/* Afterwards the chunk is spent only at the end of the file. */
static bool read_on(struct alignment *alignment, rekey_error *error) {
    return !chunk_is_spent(alignment) || alignment->chunk.last || read_chunk(alignment, error);
}

static struct text_row row_in_chunk(const struct alignment *alignment) {
    const struct csv_chunk *chunk = &alignment->chunk;
    const struct csv_row *row = csv_chunk_rows(chunk) + alignment->next_row;
    return (struct text_row){csv_row_bytes(chunk, row), csv_row_line(chunk, row)};
}

static bool fill_actual(struct alignment *alignment, rekey_error *error) {
    while (!window_is_full(&alignment->actual)) {
        if (!read_on(alignment, error))
            return false;
        if (chunk_is_spent(alignment))
            break;
        if (!window_add(&alignment->actual, row_in_chunk(alignment), error))
            return false;
        alignment->next_row++;
    }
    return true;
}

/* ---- Searching ---- */

/* Notes the hash, and gives the first row of the other side that has it, or SIZE_MAX. */
static size_t sight(struct alignment *alignment, uint64_t hash, enum side side, size_t index) {
    for (size_t slot = hash % SIGHTINGS;; slot = (slot + 1) % SIGHTINGS) {
        struct sighting *sighting = &alignment->sightings[slot];
        if (sighting->search != alignment->search)
            *sighting = (struct sighting){hash, alignment->search, (uint16_t)index, (uint8_t)side};
        if (sighting->hash == hash)
            return sighting->side == side ? SIZE_MAX : sighting->index;
    }
}

static bool sight_row(struct alignment *alignment, enum match match, enum side side, size_t index,
                      size_t *partner, rekey_error *error) {
    struct window *window = side == EXPECTED ? &alignment->expected : &alignment->actual;
    struct slice bytes = window_row(window, index).bytes;
    if (match == EQUAL) {
        *partner = sight(alignment, XXH3_64bits(bytes.data, bytes.size), side, index);
        return true;
    }
    struct likeness *likeness = &window_held(window, index)->likeness;
    if (!likeness->ids && !comparison_likeness(alignment->comparison, bytes, likeness, error))
        return false;
    *partner = size_min(sight(alignment, likeness->ids, side, index),
                        sight(alignment, likeness->other_cells, side, index));
    return true;
}

/* Finds the nearest two rows that match. If there are none, `found` is `within`. */
static bool search(struct alignment *alignment, enum match match, struct extent within,
                   struct extent *found, rekey_error *error) {
    if (!alignment->sightings &&
        !(alignment->sightings = calloc(SIGHTINGS, sizeof *alignment->sightings)))
        return FAIL_MEMORY(error);
    if (++alignment->search == 0) {
        memset(alignment->sightings, 0, SIGHTINGS * sizeof *alignment->sightings);
        alignment->search = 1;
    }
    *found = within;
    for (size_t i = 0; i < size_max(within.expected, within.actual); i++) {
        size_t actual = SIZE_MAX, expected = SIZE_MAX;
        if ((i < within.expected && !sight_row(alignment, match, EXPECTED, i, &actual, error)) ||
            (i < within.actual && !sight_row(alignment, match, ACTUAL, i, &expected, error)))
            return false;
        if (actual == SIZE_MAX && expected == SIZE_MAX)
            continue;
        /* Of two matches, the one that keeps the files in step. */
        *found = expected == i || actual == SIZE_MAX ? (struct extent){expected, i}
                                                     : (struct extent){i, actual};
        break;
    }
    return true;
}

/* ---- Disposing of rows ---- */

static bool pair_rows(struct alignment *alignment, size_t count, rekey_error *error) {
    bool ok = true;
    while (ok && count--)
        ok = comparison_pair(alignment->comparison, window_take(&alignment->expected),
                             window_take(&alignment->actual), error);
    return ok;
}

static bool pair_by_position(struct alignment *alignment, struct extent rows, rekey_error *error) {
    size_t pairs = size_min(rows.expected, rows.actual);
    bool ok = pair_rows(alignment, pairs, error);
    for (size_t i = pairs; ok && i < rows.expected; i++)
        ok = comparison_missing(alignment->comparison, window_take(&alignment->expected), error);
    for (size_t i = pairs; ok && i < rows.actual; i++)
        ok = comparison_extra(alignment->comparison, window_take(&alignment->actual), error);
    return ok;
}

/* If the gap is `open`, its end is not in sight, and a surplus waits for the rows to come. */
static bool close_gap(struct alignment *alignment, struct extent gap, bool open,
                      rekey_error *error) {
    while (gap.expected && gap.actual) {
        struct extent before;
        if (!search(alignment, ALIKE, gap, &before, error))
            return false;
        if (before.expected == gap.expected)
            break;
        if (!pair_by_position(alignment, before, error) || !pair_rows(alignment, 1, error))
            return false;
        gap.expected -= before.expected + 1;
        gap.actual -= before.actual + 1;
    }
    return open ? pair_rows(alignment, size_min(gap.expected, gap.actual), error)
                : pair_by_position(alignment, gap, error);
}

/* The first rows differ, and both windows hold all that they can get. */
static bool get_back_in_step(struct alignment *alignment, rekey_error *error) {
    struct extent held = {window_count(&alignment->expected), window_count(&alignment->actual)},
                  gap;
    if (!held.expected || !held.actual)
        return pair_by_position(alignment, held, error);
    if (!search(alignment, EQUAL, held, &gap, error))
        return false;
    bool all_held = alignment->source_ended && !window_is_full(&alignment->actual);
    /* Rows that only hash alike are passed over here, and not searched for again. */
    if (!gap.expected && !gap.actual)
        return pair_rows(alignment, 1, error);
    return close_gap(alignment, gap, gap.expected == held.expected && !all_held, error);
}

static bool next_actual(struct alignment *alignment, struct slice *bytes, rekey_error *error) {
    if (window_count(&alignment->actual)) {
        *bytes = window_row(&alignment->actual, 0).bytes;
        return true;
    }
    if (!read_on(alignment, error))
        return false;
    *bytes = chunk_is_spent(alignment) ? SLICE("") : row_in_chunk(alignment).bytes;
    return true;
}

bool alignment_peek(struct alignment *alignment, struct slice *bytes, rekey_error *error) {
    *bytes = SLICE("");
    return window_count(&alignment->expected) || next_actual(alignment, bytes, error);
}

/* Takes the translation's next row if it has these bytes. */
static bool take_if_equal(struct alignment *alignment, struct slice bytes, bool *taken,
                          rekey_error *error) {
    struct slice next;
    if (!next_actual(alignment, &next, error))
        return false;
    *taken = slice_equal(next, bytes);
    if (*taken && window_count(&alignment->actual))
        window_take(&alignment->actual);
    else
        alignment->next_row += *taken;
    return true;
}

static bool skip_equal_rows(struct alignment *alignment, rekey_error *error) {
    for (bool taken = true; taken && window_count(&alignment->expected);) {
        if (!take_if_equal(alignment, window_row(&alignment->expected, 0).bytes, &taken, error))
            return false;
        if (taken)
            window_take(&alignment->expected);
    }
    return true;
}

static bool settle_difference(struct alignment *alignment, rekey_error *error) {
    return fill_actual(alignment, error) && get_back_in_step(alignment, error) &&
           skip_equal_rows(alignment, error);
}

bool alignment_expect(struct alignment *alignment, struct text_row row, rekey_error *error) {
    bool taken = false;
    if (!window_count(&alignment->expected) && !take_if_equal(alignment, row.bytes, &taken, error))
        return false;
    bool ok = taken || window_add(&alignment->expected, row, error);
    while (ok && !taken && window_is_full(&alignment->expected))
        ok = settle_difference(alignment, error);
    return ok;
}

bool alignment_finish(struct alignment *alignment, rekey_error *error) {
    alignment->source_ended = true;
    bool ok = true;
    while (ok && (window_count(&alignment->expected) || window_count(&alignment->actual) ||
                  !chunk_is_spent(alignment) || !alignment->chunk.last))
        ok = settle_difference(alignment, error);
    return ok;
}

bool alignment_start(struct alignment *alignment, struct comparison *comparison,
                     struct reader *translated, rekey_error *error) {
    const struct csv_header *header = &comparison->plan->layout->header;
    alignment->comparison = comparison;
    alignment->translated = translated;
    reader_rewind(translated, true);
    if (!read_chunk(alignment, error))
        return false;
    return chunk_is_spent(alignment) || chunk_has_mark(&alignment->chunk) == header->marked ||
           comparison_add(comparison, error, CHANGED_CELL, translated, 1,
                          "a byte-order mark was %s", header->marked ? "removed" : "added");
}

void alignment_free(struct alignment *alignment) {
    csv_chunk_free(&alignment->chunk);
    window_free(&alignment->expected);
    window_free(&alignment->actual);
    free(alignment->sightings);
}
