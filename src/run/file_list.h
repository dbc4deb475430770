/* The files of a run: from the inputs that the user names to each one's output, and how it fared.
 */
#pragma once

#include "base/arena.h"
#include "csv/triage.h"
#include "run/options.h"

#include <jansson.h>

enum outcome {
    OUTCOME_NOT_STARTED,
    OUTCOME_ELSEWHERE, /* it is another shard's */
    OUTCOME_SKIPPED,   /* an earlier run did it */
    OUTCOME_OK,
    OUTCOME_REJECTS, /* done, with something to look at */
    OUTCOME_FAILED
};

struct run_file {
    struct location input, output; /* the output may be none */
    struct file_facts facts;       /* of the input, when it was listed */
    const char *input_name;        /* its path within the folder that was named, or its last part */
    const char *name;              /* OUTNAME, after which its rejects are called */
    const char *step;              /* in a job, what is done with it */
    const char *obstacle;          /* why it must fail, if that is known from the start */
    const struct run_options *options;
    uint64_t target;       /* a hash of where its output really is, or else its input */
    struct reader *reader; /* owned; a pipe that has been read once, and cannot be opened again */

    enum outcome outcome;
    rekey_status failure;
    char *error; /* owned */
    struct row_counts rows;
    json_t *details; /* owned; further members for its entry in the report */
};

/* Start from zeros. */
struct file_list {
    VECTOR(struct run_file) files;
    VECTOR(struct location) folders; /* among the inputs */
    bool reads_outputs;              /* they are there already, to be checked */
    struct arena text;
};

/* Some of a list's files. Valid until one is added. */
struct file_range {
    struct run_file *begin, *end;
};

static inline struct file_range file_list_all(const struct file_list *list) {
    struct run_file *begin = list->files.items;
    return (struct file_range){begin, begin ? begin + vector_count(&list->files) : NULL};
}

/* At most one of these is set. With neither, files have no output and are called after their
 * inputs. */
struct destination {
    const char *file, *folder;
};

/* Adds each input, or for a folder, the files below it. Borrows its arguments. */
MUST_USE bool file_list_add(struct file_list *list, struct words inputs,
                            struct destination destination, const struct run_options *options,
                            const struct runtime *runtime, rekey_error *error);

/* Adds one whose input, facts, input_name and options are set. */
MUST_USE bool file_list_add_file(struct file_list *list, struct run_file file,
                                 struct destination destination, rekey_error *error);

/* Leaves the files of other shards to them. */
void file_list_shard(struct file_list *list, struct shard shard);

/* Adds a member to the file's entry in the report, and consumes `value`. */
MUST_USE bool run_file_add_detail(struct run_file *file, const char *key, json_t *value,
                                  rekey_error *error);

/* Records and says that the file failed. */
void run_file_failed(struct run_file *file, const struct runtime *runtime,
                     const rekey_error *failure);

void file_list_free(struct file_list *list);
