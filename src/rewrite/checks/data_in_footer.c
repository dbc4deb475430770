/* A translation has lost its footer, so the --skip-footer that made it would now take its last
 * rows. A legacy ID cannot be told from a count of rows, but a UUID can. */
#include "rewrite/checks/checks.h"

static bool has_uuid(const struct subject *subject, const struct csv_chunk *chunk,
                     const struct csv_row *row) {
    uint32_t ends[CSV_MAX_COLUMNS];
    if (csv_split(chunk, row, ends, CSV_MAX_COLUMNS) != subject->layout->header.column_count)
        return false;
    for (size_t i = 0; i < subject->id_count; i++)
        if (uuid_search(csv_cell(chunk, row, ends, subject->layout->wanted.items[i])).data)
            return true;
    return false;
}

static bool inspect(struct inquiry *inquiry, const struct exhibit *exhibit, rekey_error *error) {
    const struct csv_row *rows = csv_chunk_rows(exhibit->chunk);
    for (size_t i = exhibit->chunk->row_count;
         i-- && csv_row_line(exhibit->chunk, rows + i) >= inquiry->subject->layout->footer_line;)
        if (has_uuid(inquiry->subject, exhibit->chunk, rows + i))
            return inquiry_raise(inquiry, error, csv_row_line(exhibit->chunk, rows + i),
                                 "this row has a UUID in an ID column, but would be left out as a "
                                 "footer; a translation has none, so give no --skip-footer");
    return true;
}

const struct check DATA_IN_FOOTER_CHECK = {
    .name = "data-in-footer",
    .help = "a row that --skip-footer leaves out has a UUID in an ID column",
    .inspect = inspect,
};
