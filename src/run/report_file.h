/* Where a run's report goes, and whether it may go there. */
#pragma once

#include "io/location.h"
#include "run/options.h"
#include "run/work_files.h"

struct report_file {
    struct location location; /* none until the report is named */
    uint64_t owner;           /* see work_files.h */
    struct path name, path;
    char ending[48]; /* empty if the user named it */
    int folder;      /* locked, to show other runs that this one is under way */

    /* Whether the run got, or was refused, the lock on any output. */
    atomic_bool got_lock, refused_lock;
};

/* Unless the options name it, it is called after `name`, or if that is NULL, after the shard. */
MUST_USE bool report_file_name(struct report_file *report, const char *name,
                               const struct run_options *options, const struct runtime *runtime,
                               rekey_error *error);

/* Fails now if it could not be written later. */
MUST_USE bool report_file_reserve(struct report_file *report, const struct runtime *runtime,
                                  rekey_error *error);

/* False if the report belongs to another run, which holds a lock that this one did not get. */
bool report_file_is_ours(const struct report_file *report);

MUST_USE bool report_file_write(const struct report_file *report, struct slice text,
                                const struct runtime *runtime, rekey_error *error);

void report_file_close(struct report_file *report);
