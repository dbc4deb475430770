/* Many sound files have no line end after their last row. But a copy that failed tends to stop at
 * the end of a block, and an ID that has lost its last digits is somebody else's. */
#include "rewrite/checks/checks.h"

enum {
    BLOCK_BYTES = 4096,
    IDS_MIN = 10
};

/* Of the IDs in the last column. */
struct lengths {
    uint64_t count; /* exact up to IDS_MIN */
    size_t shortest;
};

struct state {
    const struct kind *kind; /* of the last column; NULL if that holds no IDs */
    struct lengths above;
};

typedef VECTOR(struct lengths) notes;

static bool start(struct inquiry *inquiry, rekey_error *error) {
    (void)error;
    const struct subject *subject = inquiry->subject;
    struct state *state = inquiry->state;
    state->above.shortest = SIZE_MAX;
    for (size_t i = 0; i < subject->id_count; i++)
        if (subject->layout->wanted.items[i] == subject->layout->header.column_count - 1 &&
            !subject_has_pattern(subject, i))
            state->kind = subject_kind(subject, i);
    return true;
}

/* Empty for a row that is no data by its place. */
static struct slice last_cell(const struct layout *layout, const struct exhibit *exhibit,
                              const struct csv_row *row) {
    struct slice text = csv_row_text(exhibit->chunk, row);
    const char *delimiter = memrchr(text.data, layout->header.delimiter, text.size);
    uint64_t line = csv_row_line(exhibit->chunk, row);
    if (line <= layout->header.line || line >= layout->footer_line)
        return SLICE("");
    return delimiter ? slice_between(delimiter + 1, text.data + text.size) : text;
}

static bool is_id(const struct state *state, struct slice cell) {
    struct slice id;
    return id_from_cell(state->kind, cell_content(cell), &id) == ID_GOOD && has_digit(id);
}

static bool has_line_end(const struct csv_row *row) {
    return row[1].start > row->end;
}

static bool inspect(struct inquiry *inquiry, const struct exhibit *exhibit, rekey_error *error) {
    (void)error;
    const struct state *state = inquiry->state;
    struct lengths lengths = {.shortest = SIZE_MAX};
    for (const struct csv_row *row = csv_chunk_rows(exhibit->chunk),
                              *end = row + exhibit->chunk->row_count;
         state->kind && row < end && has_line_end(row); row++) {
        struct slice cell = last_cell(inquiry->subject->layout, exhibit, row);
        /* Past the first few, only a shorter one can change the verdict. */
        if ((lengths.count < IDS_MIN || cell_content(cell).size < lengths.shortest) &&
            is_id(state, cell))
            lengths = (struct lengths){lengths.count + 1,
                                       size_min(lengths.shortest, cell_content(cell).size)};
    }
    vector_push((notes *)exhibit->notes, lengths);
    return true;
}

static bool admit(struct inquiry *inquiry, const struct exhibit *exhibit, rekey_error *error) {
    const struct csv_chunk *chunk = exhibit->chunk;
    struct state *state = inquiry->state;
    struct lengths lengths = *((notes *)exhibit->notes)->items;
    state->above.count += lengths.count;
    state->above.shortest = size_min(state->above.shortest, lengths.shortest);
    if (!chunk->row_count || has_line_end(csv_chunk_rows(chunk) + chunk->row_count - 1))
        return true;

    const struct csv_row *row = csv_chunk_rows(chunk) + chunk->row_count - 1;
    struct slice cell = last_cell(inquiry->subject->layout, exhibit, row);
    if (chunk->file_size % BLOCK_BYTES == 0)
        return inquiry_raise(inquiry, error, csv_row_line(exhibit->chunk, row),
                             "the file seems to be cut off: it has no final line end, and its size "
                             "is a multiple of 4,096 bytes; fetch it again");
    if (state->above.count >= IDS_MIN && cell.size < state->above.shortest &&
        !cell_is_quoted(cell) && is_id(state, cell))
        return inquiry_raise(inquiry, error, csv_row_line(exhibit->chunk, row),
                             "the file seems to be cut off: it has no final line end, and its last "
                             "ID, %s, is shorter than all above it; fetch it again",
                             quoted(cell).text);
    return true;
}

const struct check CUT_OFF_CHECK = {
    .name = "cut-off",
    .help = "the file has no final line end, and ends with a block or a short ID",
    .state_size = sizeof(struct state),
    .start = start,
    .inspect = inspect,
    .admit = admit,
};
