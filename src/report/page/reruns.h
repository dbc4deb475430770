/* Which troubles later runs have made up for. Reports know a file only by its name, so a run is a
 * rerun where it has the same command, input and output. */
#pragma once

#include "report/page/digest.h"

/* Fills in the run's `attempts`, while its report still has its files. */
void reruns_note_attempts(struct digest *run);

/* Sets `made_up_for` in each run, which are in order of time. False without memory. */
MUST_USE bool reruns_find(struct digest *runs, size_t count);
