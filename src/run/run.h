/* One run of a command: its files, and what its report will say.
 *
 * The command line makes the run. The command checks its arguments, lists its files, and calls
 * run_begin(); from there on there will be a report. */
#pragma once

#include "io/output.h"
#include "run/file_list.h"
#include "run/meter.h"
#include "run/report_file.h"

#include <time.h>

struct run {
    /* Set before it begins. */
    const char *command;
    const struct run_options *options;
    const struct runtime *runtime;
    const char *store_location;     /* whose files must be spared; may be NULL */
    struct destination destination; /* for a run with outputs */
    struct words also_read;         /* such as the job file */
    struct file_list list;

    bool begun;
    bool findings;      /* for exit code 3 where no file's outcome says so */
    atomic_bool halted; /* the store or table has failed, so any further file would too */

    struct rekey_store *open_store; /* or NULL */
    time_t started_at;
    double started;
    struct meter meter;
    struct report_file report;
    pthread_mutex_t mutex; /* guards the sections */
    json_t *sections;
};

void run_init(struct run *run, const char *command, const struct run_options *options,
              const struct runtime *runtime);

/* Adds the inputs to the run's files. */
MUST_USE bool run_list_files(struct run *run, struct words inputs, struct destination destination,
                             rekey_error *error);

/* Checks all paths against each other, and makes the work folder. `name` is for the report. */
MUST_USE bool run_begin(struct run *run, const char *name, rekey_error *error);

/* The same, with a report that is called after both the subject and the command. */
MUST_USE bool run_begin_on(struct run *run, const char *subject, rekey_error *error);

/* output_open(), noting whether the lock was got or refused. */
MUST_USE bool run_open_output(struct run *run, struct location location,
                              struct output_options options, struct output **output,
                              rekey_error *error);

/* Adds a member to the report, and consumes `value`. The summary and the metrics follow from it.
 * Thread-safe, as is the next. */
MUST_USE bool run_add_section(struct run *run, const char *key, json_t *value, rekey_error *error);

/* Adds to a figure within a member. */
MUST_USE bool run_count(struct run *run, const char *section, const char *key, uint64_t amount,
                        rekey_error *error);

/* Adds to a member that is a sorted list of different names. */
MUST_USE bool run_list_name(struct run *run, const char *section, const char *name,
                            rekey_error *error);

void run_free(struct run *run);
