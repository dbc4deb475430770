#include "commands/verify/twins.h"

#include <endian.h>
#include <xxhash.h>

struct hashed_row {
    uint64_t blank, big_endian_line, filled;
};

/* The last row may have no line end, wherever it came from. */
static uint64_t hash_of(struct slice row) {
    while (slice_ends_with(row, SLICE("\n")) || slice_ends_with(row, SLICE("\r")))
        row.size--;
    return XXH3_64bits(row.data, row.size);
}

bool twins_add_row(struct sorter *rows, struct slice blank, struct slice filled, uint64_t line,
                   rekey_error *error) {
    struct hashed_row row = {hash_of(blank), htobe64(line), hash_of(filled)};
    return row.blank == row.filled ||
           sorter_add(rows, (struct slice){(const char *)&row, sizeof row}, error);
}

bool twins_find(struct sorter *rows, uint64_t lines[2], rekey_error *error) {
    struct hashed_row previous = {0}, row;
    for (struct slice record; sorter_next(rows, &record, error); previous = row) {
        if (!record.data)
            return true;
        memcpy(&row, record.data, sizeof row);
        if (row.blank == previous.blank && row.filled != previous.filled) {
            lines[0] = be64toh(previous.big_endian_line);
            lines[1] = be64toh(row.big_endian_line);
            return true;
        }
    }
    return false;
}
