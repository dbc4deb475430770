/* A few mappings that runs have shown, and how many the store had, kept in the work folder for each
 * store identity. A store that falls short of them has gone back in time, or is a copy that went
 * its own way, and would give known IDs second UUIDs. Any number of runs may share the file. */
#pragma once

#include "run/run.h"
#include "store/store.h"

/* Adds to the landmarks of the run's open store. */
struct landmark_keeper landmarks_keeper(struct run *run);

/* Fails, with the remedies, unless the store has them all. `location` is for the message. */
MUST_USE bool landmarks_check(const struct run *run, const char *location,
                              struct rekey_store *store, rekey_error *error);
