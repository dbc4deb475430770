/* A job file: the long options as YAML, in layers. A load's keys beat its table's, and those the
 * top level's; the command line beats them all. */
#pragma once

#include "cli/arguments.h"

struct job_file;

/* Reads `arguments->job_file`, puts its top level into the arguments, and sets `arguments->job`.
 * They borrow from it, so free it after their last use, and even after a failure. */
MUST_USE bool job_file_read(struct arguments *arguments, struct job_file **file,
                            rekey_error *error);

/* Accepts NULL. */
void job_file_free(struct job_file *file);
