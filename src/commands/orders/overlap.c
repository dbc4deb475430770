#include "commands/orders/overlap.h"

#include <stdlib.h>
#include <xxhash.h>

/* Chance does not put this many of an order's rows in two files, where they are also a third of
 * all its rows. */
#define MANY_SHARED_ROWS 3

void overlap_see_other_time(struct overlap *overlap, uint64_t earlier_position, uint64_t position) {
    if (position_file(earlier_position) == position_file(position))
        overlap->times_vary = true;
    else
        overlap->other_time_at = position;
}

/* A row's digest is the sum of its cells', so the order of the columns does not count. */
static void digest_row(struct overlap *overlap, const struct columns *names,
                       struct packed_row row) {
    uint64_t sum = 0;
    for (size_t i = 0; row.cells.size; i++) {
        struct slice cell = slice_trim(packed_cell_take(&row.cells)), name = column_name(names, i);
        uint64_t digest =
            XXH3_64bits_withSeed(cell.data, cell.size, XXH3_64bits(name.data, name.size));
        if (i == vector_count(&overlap->columns))
            vector_push(&overlap->columns, {.first = digest});
        if (overlap->columns.bytes.failed)
            return;
        struct column_digest *column = &overlap->columns.items[i];
        column->varies |= digest != column->first;
        column->sum += digest;
        sum += digest;
    }
    vector_push(&overlap->rows, {sum, row.place.position, 1});
}

/* A new status changes every row of an order, but not what tells its rows apart. So the columns
 * that vary within the part are digested too. */
static void digest_part(struct overlap *overlap, const struct loading *loading, struct slice part) {
    uint64_t position = packed_row_first(part).place.position, sum = 0;
    size_t count = packed_row_count(part);
    vector_set_count(&overlap->columns, 0);
    for (struct packed_row row; packed_row_take(&part, &row);)
        digest_row(overlap, loading_columns(loading, row), row);
    for (size_t i = 0; i < vector_count(&overlap->columns); i++)
        sum += overlap->columns.items[i].varies ? overlap->columns.items[i].sum : 0;
    if (sum)
        vector_push(&overlap->rows, {sum, position, count});
}

static int by_digest(const void *first, const void *second) {
    const struct row_digest *a = first, *b = second;
    return a->digest != b->digest ? (a->digest > b->digest) - (a->digest < b->digest)
                                  : (a->position > b->position) - (a->position < b->position);
}

/* Gives how many rows are in more than one part. */
static size_t compare_digests(struct overlap *overlap) {
    struct row_digest *all = overlap->rows.items;
    size_t shared = 0;
    uint64_t last_counted = 0;
    qsort(all, vector_count(&overlap->rows), sizeof *all, by_digest);
    for (size_t i = 1; i < vector_count(&overlap->rows); i++) {
        if (all[i].digest != all[i - 1].digest)
            continue;
        if (position_file(all[i].position) == position_file(all[i - 1].position)) {
            overlap->rows_repeat = true;
        } else if (all[i].digest != last_counted) {
            overlap->shared_at = all[i].position;
            shared += all[i].rows;
            last_counted = all[i].digest;
        }
    }
    return shared;
}

bool overlap_see_order(struct overlap *overlap, const struct loading *loading, struct slice rows,
                       rekey_error *error) {
    if (loading->files.end - loading->files.begin == 1)
        return true;
    size_t count = packed_row_count(rows);
    vector_clear(&overlap->rows);
    while (rows.size)
        digest_part(overlap, loading, packed_part_take(&rows));
    if (!vector_check(&overlap->rows, error) || !vector_check(&overlap->columns, error))
        return false;
    size_t shared = compare_digests(overlap);
    if (shared >= MANY_SHARED_ROWS && 3 * shared >= count)
        overlap->much_shared_at = overlap->shared_at;
    return true;
}

bool overlap_check(const struct overlap *overlap, const struct loading *loading,
                   rekey_error *error) {
    uint64_t shared_at = overlap->rows_repeat ? overlap->much_shared_at : overlap->shared_at;
    uint64_t other_time_at = overlap->times_vary ? 0 : overlap->other_time_at;
    if (!overlap->joined_at || !(overlap->repeated_at || shared_at || other_time_at))
        return true;
    struct buffer sign = {0};
    if (overlap->repeated_at) {
        loading_append_position(loading, overlap->repeated_at, &sign);
        buffer_printf(&sign, " has the same rows in an earlier file, but that on ");
        loading_append_position(loading, overlap->joined_at, &sign);
        buffer_printf(&sign, " has other rows in one");
    } else {
        loading_append_position(loading, shared_at ? shared_at : other_time_at, &sign);
        buffer_printf(&sign, " looks like another version of one in an earlier file, %s",
                      shared_at ? "whose rows it partly repeats" : "which has another time");
    }
    if (buffer_check(&sign, error))
        error_set(error, REKEY_FAILED,
                  "the order on %s; give exports that overlap one command each, or else join the "
                  "parts of one export into a single file",
                  buffer_string(&sign));
    buffer_free(&sign);
    return false;
}

void overlap_free(struct overlap *overlap) {
    vector_free(&overlap->rows);
    vector_free(&overlap->columns);
}
