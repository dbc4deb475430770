/* Which table of a job takes which files. */
#pragma once

#include "commands/job/description.h"

/* Lists the input into the run, table after table, and fills in a group for each. Files that not
 * exactly one table takes come last, with an obstacle. */
MUST_USE bool job_group_files(struct run *run, const struct job *job, struct file_group *groups,
                              rekey_error *error);
