/* The bad rows of one file: kept to be mended, listed with their reasons, and held to a limit. */
#pragma once

#include "io/spool.h"
#include "run/run.h"

/* How many bad rows of a file that has failed are worth listing. */
#define REJECTS_LISTED_MAX 1000

struct rejects {
    struct run *run;
    const struct run_file *file;
    const struct reader *reader;
    struct spool rows, log;
    struct buffer line;
    char name[PATH_MAX]; /* the input's, escaped */
    uint64_t count;
};

/* Borrows its arguments. The reader must have its header before the first row is added. */
void rejects_init(struct rejects *rejects, struct run *run, const struct run_file *file,
                  const struct reader *reader);

/* `row` is as it came, with its line end. `reason` shows cells only through quoted(). */
MUST_USE bool rejects_add(struct rejects *rejects, uint64_t line, struct slice row,
                          struct slice reason, rekey_error *error);

/* Whether `bad` rows are too many, whatever follows them. */
bool rejects_doom_file(const struct rejects *rejects, uint64_t bad);

/* Fails if there were too many bad rows, or no good one beside them. Unless `complete`, the file
 * was not read to its end. */
MUST_USE bool rejects_judge(const struct rejects *rejects, uint64_t bad, uint64_t good,
                            bool complete, rekey_error *error);

/* Writes OUTNAME.rejects.csv and OUTNAME.rejects.log, or with no rows removes stale ones. */
MUST_USE bool rejects_save(struct rejects *rejects, rekey_error *error);

/* If the rejects under this OUTNAME are of another input, renames them OUTNAME.earlier.rejects.*,
 * so that rejects_save() will not take them for stale. */
MUST_USE bool rejects_keep_foreign(const struct rejects *rejects, rekey_error *error);

void rejects_free(struct rejects *rejects);

MUST_USE bool rejects_path(const struct run *run, const struct run_file *file,
                           const char *extension, struct path *path, rekey_error *error);

/* The bad rows of one chunk, which wait here for its turn. Start from zeros. */
struct bad_rows {
    struct buffer rows;    /* of struct bad_row */
    struct buffer reasons; /* append a row's reason here, then call bad_rows_add() */
};

struct bad_row {
    uint64_t line;
    struct slice bytes;
    size_t reason_end;
};

static inline size_t bad_rows_count(const struct bad_rows *list) {
    return list->rows.size / sizeof(struct bad_row);
}

void bad_rows_add(struct bad_rows *list, uint64_t line, struct slice bytes);
struct slice bad_rows_reason(const struct bad_rows *list, size_t index);
void bad_rows_clear(struct bad_rows *list);
void bad_rows_free(struct bad_rows *list);

/* Whether `bad` rows fail the file, and are as many as are worth listing. Never so in a dry run. */
bool rejects_are_enough(const struct rejects *rejects, uint64_t bad);

/* The same, of the rows that have been added. */
static inline bool rejects_have_enough(const struct rejects *rejects) {
    return rejects_are_enough(rejects, rejects->count);
}

/* Adds the list's rows until there are enough. */
MUST_USE bool rejects_take(struct rejects *rejects, const struct bad_rows *list,
                           rekey_error *error);
