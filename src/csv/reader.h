/* The reader that every command uses: a CSV file as chunks of whole rows.
 *
 *     reader_open()  reader_survey()  reader_rewind()  reader_next()...   on one thread at a time
 *     cursor_start()  cursor_next()...  cursor_cell()                     on any, for one chunk */
#pragma once

#include "csv/layout.h"
#include "csv/scanner.h"
#include "io/input.h"

#define FOOTER_ROWS_MAX 100000

struct reader_options {
    char delimiter; /* 0 to find it; needed with `no_header` */
    bool no_header, no_quotes, backslash;
    unsigned skip_footer;
    const char *encoding;
};

struct reader;

/* Borrows its arguments. */
MUST_USE bool reader_open(struct location location, const struct reader_options *options,
                          const struct runtime *runtime, struct reader **reader,
                          rekey_error *error);

/* Whether the whole text is under `size` bytes. Before reader_survey(). */
bool reader_is_shorter_than(struct reader *reader, size_t size);

/* Finds the header, which must have each wanted column once, and the footer. Without a survey, rows
 * are split on the delimiter of the options. */
MUST_USE bool reader_survey(struct reader *reader, struct words wanted, rekey_error *error);

/* Valid, and at one address, until the reader is closed. */
const struct layout *reader_layout(const struct reader *reader);

static inline const char *reader_name(const struct reader *reader) {
    return reader_layout(reader)->name;
}

/* Puts the file's name before a message, and returns false. */
bool reader_blame(const struct reader *reader, rekey_error *error);

/* As header_column(), with the file's name in the message. */
MUST_USE bool reader_column(const struct reader *reader, const char *name, size_t *column,
                            rekey_error *error);

/* Starts a pass over the file. Until the `last`, all that a pipe delivers is kept. */
void reader_rewind(struct reader *reader, bool last);

/* Not to be called again once it has given a chunk that is `last`. */
MUST_USE bool reader_next(struct reader *reader, struct chunk_size size, struct csv_chunk *chunk,
                          rekey_error *error);

/* Whether the last failure lay in the text, and not in getting it. */
bool reader_met_malformed_text(const struct reader *reader);

/* Reads check this too. Call it once more before a result is published: the store can take far
 * longer than the reading, which gives a stalled upload time to go on. */
MUST_USE bool reader_check_unchanged(struct reader *reader, rekey_error *error);

struct input *reader_input(struct reader *reader);

/* Accepts NULL. */
void reader_close(struct reader *reader);
