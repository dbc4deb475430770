/* The report's list of the doubts that arose and were overruled. */
#pragma once

#include "rewrite/doubts.h"
#include "run/run.h"

/* Adds those of one file, and frees its doubts. Passes on `ok`, and keeps its error if that is
 * false. Thread-safe. */
MUST_USE bool doubts_finish(struct doubts *doubts, struct run *run, bool ok, rekey_error *error);
