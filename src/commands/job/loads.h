/* A job's steps on the orders table, once its files are translated or verified. */
#pragma once

#include "commands/job/description.h"

bool job_has_loads(const struct job *job);

/* Users first. `groups` has one for each table. */
MUST_USE bool job_load(struct run *run, const struct job *job, const struct file_group *groups,
                       rekey_error *error);
MUST_USE bool job_audit(struct run *run, const struct job *job, const struct file_group *groups,
                        rekey_error *error);
