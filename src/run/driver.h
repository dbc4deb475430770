/* Takes each file of a run through its life: lock, open, work, publish, account. A command gives
 * only the work. */
#pragma once

#include "run/pipeline.h"
#include "run/receipts.h"
#include "run/rejects.h"
#include "run/run.h"

/* A file while it is worked on. */
struct open_file {
    struct run_file *file;
    struct reader *reader;
    struct output *output; /* NULL if none is written, as in a dry run */
    struct pool pool;
    struct rejects rejects;
    bool findings; /* the work sets this for something to look at that is no reject */
};

struct file_work {
    /* Optional. Called once it is known which files are still to do. */
    bool (*prepare)(void *context, struct file_range files, rekey_error *error);

    /* Counts the rows that it reads, rejects and skips; the rest count as written. A failure ends
     * only this file, unless it is REKEY_TRY_LATER or the run is halted. */
    bool (*work)(void *context, struct open_file *open, rekey_error *error);
    void *context;

    struct terms terms;           /* with no purpose, there are neither receipts nor rejects */
    struct output_options output; /* with no mode, nothing is written */
    bool side_by_side;            /* small files may be worked on at once */
    bool never_skipped;           /* what it finds can change while the files do not */

    /* Optional. Called once the file's result stands. */
    bool (*published)(void *context, struct open_file *open, rekey_error *error);

    /* Both or neither. With them the files are one set, and are done or skipped together. `work`
     * only gathers each, in order; `finish` is called if that succeeded for all; and then, whatever
     * has happened, `add_rejects` for each that was opened, in the same order. */
    bool (*finish)(void *context, rekey_error *error);
    bool (*add_rejects)(void *context, struct rejects *rejects, rekey_error *error);
};

/* Fails only for what stops the whole run; each file's outcome is in the file. */
MUST_USE bool driver_run(struct run *run, struct file_range files, const struct file_work *work,
                         rekey_error *error);
