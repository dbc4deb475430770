/* The bad rows of one file: kept to be mended, listed with their reasons, and held to a limit. */
#pragma once

#include "run/file_list.h"
#include "run/problems.h"
#include "run/work_files.h"

struct cause_count {
    const char *cause;
    uint64_t rows;
};

struct rejects {
    const struct run_file *file;
    uint64_t owner; /* of the rejects that go with a result that stands */
    const struct layout *layout;
    struct problems problems;
    struct spool rows;
    VECTOR(struct cause_count) causes;
    struct path displaced;
    char name[PATH_MAX]; /* the input's, escaped */

    /* Optional. Is shown each row as it is added. */
    bool (*observe)(void *observer, const struct bad_row *row, rekey_error *error);
    void *observer;
};

/* OUTNAME.rejects.csv and OUTNAME.rejects.log. */
static inline struct work_files rejects_files(const char *folder, const struct run_file *file) {
    return (struct work_files){folder, file->name, {"rejects.csv", "rejects.log"}};
}

/* Borrows its arguments. The layout must have its header before the first row is added. */
void rejects_init(struct rejects *rejects, const struct run_file *file, uint64_t owner,
                  const struct layout *layout, const struct runtime *runtime);

/* `reason` shows cells only through quoted(). */
MUST_USE bool rejects_add(struct rejects *rejects, const struct bad_row *row, struct slice reason,
                          rekey_error *error);

/* Adds a chunk's bad rows, until there are enough. */
MUST_USE bool rejects_take(struct rejects *rejects, const struct triage *triage,
                           rekey_error *error);

static inline uint64_t rejects_count(const struct rejects *rejects) {
    return rejects->problems.count;
}

/* Whether the file has too many bad rows, whatever follows them. */
bool rejects_are_too_many(const struct rejects *rejects);

/* Whether it also has as many as are worth listing. Never so in a dry run. */
bool rejects_are_enough(const struct rejects *rejects);

/* Fails if the file has too many bad rows, no good one beside them, or not as many rows as
 * expected. Unless `complete`, it was not read to its end. */
MUST_USE bool rejects_judge(const struct rejects *rejects, bool complete, rekey_error *error);

/* Writes any rows, and keeps those of the last run that succeeded. */
MUST_USE bool rejects_save(struct rejects *rejects, rekey_error *error);

/* After a real run has succeeded: only what it saved is left. */
MUST_USE bool rejects_replace_earlier(const struct rejects *rejects, rekey_error *error);

/* Also says where any rejects have gone that these displaced. */
void rejects_close(struct rejects *rejects);
