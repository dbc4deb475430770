/* The header row: where it is, which delimiter it uses, and what its columns are called. */
#pragma once

#include "base/vector.h"

struct csv_header {
    char delimiter;
    uint64_t line;       /* 0 in a file with no header, whose columns are called 1, 2, 3 */
    struct buffer bytes; /* with its line end; empty if there is no header */
    bool marked;         /* the file starts with a byte-order mark */
    size_t column_count;
    struct buffer name_text; /* the decoded names, end to end */
    VECTOR(uint32_t) name_ends;
};

/* Without outer spaces. */
struct slice header_name(const struct csv_header *header, size_t column);

/* Counts, up to two, the columns that match exactly, or else ignoring case, white space, _ and -.
 */
size_t header_matches(const struct csv_header *header, const char *name, size_t columns[2]);

/* The one column that matches. */
MUST_USE bool header_column(const struct csv_header *header, const char *name, size_t *column,
                            rekey_error *error);

/* Whether two names match in the looser of those ways. */
bool names_are_alike(struct slice a, struct slice b);

/* Appends the names, or as many as suit a message. */
void header_list(const struct csv_header *header, struct buffer *text);

/* Nothing but delimiters and spaces, and the Ctrl-Z with which old programs end a file. */
bool row_is_blank(struct slice row, char delimiter);

/* Blank, or a ruler such as ----+---: no data, wherever it stands. */
bool row_is_filler(struct slice row, char delimiter);

/* Whether its last cell is empty, and not its only one. */
bool row_ends_in_delimiter(struct slice row, char delimiter);

/* Ends the column whose name was appended to `name_text`. */
MUST_USE bool header_end_name(struct csv_header *header, rekey_error *error);

void header_free(struct csv_header *header);
