/* Turns the inputs on a command line into a run's files, and refuses any use that would have the
 * run write over something that it reads or has written. */
#pragma once

#include "run/run.h"

/* At most one of these is set. With neither, files have no output and are called after their
 * inputs. */
struct destination {
    const char *file, *folder;
};

/* Keeps the inputs of the run's shard. */
MUST_USE bool file_list_make(struct run *run, struct words inputs, struct destination destination,
                             rekey_error *error);

/* Holds the report and the metrics against the run's files. */
MUST_USE bool file_list_check_side_files(const struct run *run, rekey_error *error);

/* What a file counts for in the run's progress; 0 for a pipe. */
uint64_t file_list_input_size(const struct run_file *file);
