/* One run of a job over some files: its options, its progress, and how it turned out.
 *
 * The command line makes the run and hands it to a job. The job checks its arguments, then calls
 * run_begin(); from there on there will be a report. */
#pragma once

#include "aws/dynamodb/client.h"
#include "base/files.h"
#include "base/runtime.h"
#include "csv/reader.h"
#include "io/output.h"

#include <pthread.h>

enum exit_code {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_FINDINGS = 3,
    EXIT_TRY_LATER = 75
};

enum exit_code exit_code_for(rekey_status failure);

struct words {
    const char **items;
    size_t count;
};

struct reject_limit {
    uint64_t rows;
    double percent; /* counts instead, if above 0 */
};

struct shard {
    unsigned index, count; /* no shard if the count is 0 */
};

struct run_options {

    const char *report, *metrics; /* may be NULL */
    unsigned threads;
    size_t chunk_bytes; /* 0 to suit the threads */
    struct reader_options reading;
    struct reject_limit max_rejects;
    struct shard shard;
    bool dry_run, resume;
};

struct row_counts {
    uint64_t read, written, rejected, skipped;
};

/* Leaves `written` out, since that counts only once the job has succeeded. */
static inline void row_counts_add_input(struct row_counts *total, struct row_counts part) {
    total->read += part.read;
    total->rejected += part.rejected;
    total->skipped += part.skipped;
}

enum outcome {
    OUTCOME_NOT_STARTED,
    OUTCOME_SKIPPED, /* an earlier run did it */
    OUTCOME_OK,
    OUTCOME_REJECTS, /* done, with something to look at */
    OUTCOME_FAILED
};

struct run_file {
    const char *input;
    char *output;     /* owned; NULL for a job that writes no file */
    const char *name; /* OUTNAME, after which its rejects and receipt are called */
    enum outcome outcome;
    rekey_status failure;
    char *error; /* owned */
    struct row_counts rows;
};

struct run {
    const struct run_options *options;
    const struct runtime *runtime;

    struct run_file *files;
    size_t file_count;
    bool findings; /* a job sets this for exit code 3 where no file's outcome says so */

    /* Whether this run got, or was refused, the lock on any output. A job without locks sets the
     * first at once. */
    atomic_bool got_lock, refused_lock;

    /* The rest belongs to run.c and report.c. */
    bool begun;
    time_t started_at;
    double started;
    struct path report_path;
    int report_folder;
    json_t *sections;
    pthread_mutex_t watching;
    struct dynamodb *dynamodb;
};

void run_init(struct run *run, const struct run_options *options, const struct runtime *runtime);

/* Makes the work folder. The report is called after `name`, or if that is NULL, after the shard. */
MUST_USE bool run_begin(struct run *run, const char *name, rekey_error *error);

/* output_open(), noting whether the lock was got or refused. */
MUST_USE bool run_lock_output(struct run *run, const char *path, mode_t mode,
                              struct barrier barrier, struct output **output, rekey_error *error);

/* Adds a member to the report, and consumes `value`. The summary and the metrics follow from it. */
MUST_USE bool run_add_section(struct run *run, const char *key, json_t *value, rekey_error *error);

/* Lets the display see a client, which may be NULL. Before it is closed, run_unwatch() puts its
 * usage into the report. */
void run_watch(struct run *run, struct dynamodb *client);
MUST_USE bool run_unwatch(struct run *run, rekey_error *error);

/* So far, of the client that is being watched; zeros if there is none. */
struct dynamodb_usage run_usage(struct run *run);

/* Records and says that a file failed. The run goes on. */
void run_file_failed(struct run *run, struct run_file *file, const rekey_error *failure);

void run_free(struct run *run);
