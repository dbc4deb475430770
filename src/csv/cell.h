/* Between a cell as it stands in the file and the text that it holds. */
#pragma once

#include "base/buffer.h"
#include "base/text.h"
#include "csv/quoting.h"

#include <csv.h>

/* Start from zeros, and set the layout's quoting. For one thread. */
struct cell_decoder {
    struct quoting quoting;
    struct csv_parser parser;
    bool ready;
    struct buffer text;
};

static inline bool cell_is_quoted(struct slice cell) {
    cell = slice_trim(cell);
    return cell.size >= 2 && cell.data[0] == '"' && cell.data[cell.size - 1] == '"';
}

static inline bool cell_is_in_quotes(struct quoting quoting, struct slice cell) {
    return !quoting.no_quotes && cell_is_quoted(cell);
}

/* Without outer spaces and quotes, but with inner quotes still doubled. */
static inline struct slice cell_content(struct slice cell) {
    cell = slice_trim(cell);
    return cell_is_quoted(cell) ? (struct slice){cell.data + 1, cell.size - 2} : cell;
}

/* The slow half of cell_decode(). */
MUST_USE bool cell_unescape(struct cell_decoder *decoder, struct slice cell, struct slice *text,
                            rekey_error *error);

/* `text` is part of `cell` where it can be; otherwise it is in
 * the decoder, until the next call. */
MUST_USE static inline bool cell_decode(struct cell_decoder *decoder, struct slice cell,
                                        struct slice *text, rekey_error *error) {
    bool in_quotes = cell_is_in_quotes(decoder->quoting, cell);
    *text = in_quotes ? cell_content(cell) : cell;
    bool has_escapes = (in_quotes && memchr(text->data, '"', text->size)) ||
                       (decoder->quoting.backslash && memchr(text->data, '\\', text->size));
    return !has_escapes || cell_unescape(decoder, cell, text, error);
}

/* Walks a cell and its decoded text side by side, to find a part of the text in the file. */
struct cell_walk {
    const char *in_cell, *in_text, *cell_end;
    bool in_quotes, backslash;
};

struct cell_walk cell_walk_start(struct quoting quoting, struct slice cell, struct slice text);

/* Where a place in the text lies in the cell. Places must not go back. */
const char *cell_walk_to(struct cell_walk *walk, const char *place);

/* How a text is to be written. */
struct cell_style {
    const char *separators; /* which call for quotes, as a quote does */
    bool in_quotes;         /* it gets them even so */
    bool is_part;           /* of a cell, whose quotes are there already */
    bool starts_cell;
    struct quoting quoting;
};

/* Appends a text that holds no line end. One that a spreadsheet would run as a formula gets an
 * apostrophe before it. False if it needs quotes that it cannot be given. */
bool cell_encode(struct slice text, struct cell_style style, struct buffer *bytes);

/* Undoes the apostrophe. */
struct slice cell_without_apostrophe(struct slice text);

/* To end a message about malformed text: advice if it has a backslash that was not heeded, or "".
 */
const char *backslash_hint(struct quoting quoting, struct slice text);

void cell_decoder_free(struct cell_decoder *decoder);
