/* Notes of the rows that `translate` has set aside, from which `load` learns which orders are not
 * whole. They hold the rows and not their UUIDs, which may be created only later, from another
 * file.
 *
 * Each output has at most one, in the work folder, until it is translated again. A note is a line
 * of JSON, and then for each row a line with its line number and size, and its bytes. */
#pragma once

#include "commands/translate/rewriting.h"

#include <stdio.h>

/* The same for headers that name the same columns, in any order. */
uint64_t set_aside_header_digest(const struct csv_header *header);

/* ---- Writing ---- */

struct set_aside_writer {
    const struct rewriting *rewriting;
    struct open_file *open;
    struct spool text;
    uint64_t digest; /* of the text */
};

/* From now on it sees the file's rejects, and must not move. */
void set_aside_watch(struct set_aside_writer *writer, const struct rewriting *rewriting,
                     struct open_file *open);

/* Before the output is published: saves any note beside the earlier one, and frees the writer.
 * Passes on `ok`, the outcome so far, and saves nothing if that is false. */
MUST_USE bool set_aside_save(struct set_aside_writer *writer, bool ok, rekey_error *error);

/* Afterwards: only what was saved is left. For file_work.published. */
MUST_USE bool set_aside_replace_earlier(void *context, struct open_file *open, rekey_error *error);

/* ---- Reading ---- */

struct set_aside_note {
    const char *path;
    uint64_t target, header_digest; /* the first as in a run_file */
    const char *input;
    struct store_choice store;
    char delimiter;
    struct quoting quoting;
    const json_t *column_names;
    struct column_options options; /* only where the IDs are */
    FILE *rows;
};

/* The column that was asked for by this name, or NO_COLUMN. */
size_t set_aside_column(const struct set_aside_note *note, const char *name);

/* Replaces `row`, and leaves it empty after the last. */
MUST_USE bool set_aside_next_row(const struct set_aside_note *note, uint64_t *line,
                                 struct buffer *row, rekey_error *error);

typedef bool set_aside_visitor(void *context, const struct set_aside_note *note,
                               rekey_error *error);

MUST_USE bool set_aside_visit(const char *work_dir, set_aside_visitor *visit, void *context,
                              rekey_error *error);
