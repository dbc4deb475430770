/* Files in the work folder that are called after something that several runs may share, such as
 * orders.csv.rejects.csv and its .log.
 *
 * Each set has an owner: a hash of what it is about. The latest owner gets the plain name, and the
 * set that it displaces becomes NAME.earlier.KIND.*, or if that is taken,
 * NAME.earlier-OWNER.KIND.*. So a set lies in one of three places, and only its owner replaces or
 * removes it. */
#pragma once

#include "base/files.h"

enum work_place {
    WORK_PLAIN,
    WORK_EARLIER,
    WORK_OWN,
    WORK_PLACES
};

struct work_files {
    const char *folder;
    const char *name;       /* may have slashes, or be empty */
    const char *endings[2]; /* such as "rejects.csv"; the second may be NULL */
};

/* An owner, made of as many words as it takes. Start from 0. */
uint64_t work_owner(uint64_t owner, const char *word);

MUST_USE bool work_files_path(const struct work_files *files, size_t ending, enum work_place place,
                              uint64_t owner, struct path *path, rekey_error *error);

/* Clears the plain name for `owner`, and has `write` write each file while other runs wait.
 * `displaced` gets the new path of any set that was moved aside, or else is empty. */
MUST_USE bool work_files_write(const struct work_files *files, uint64_t owner,
                               bool (*write)(const void *context, size_t ending, const char *path,
                                             rekey_error *error),
                               const void *context, struct path *displaced, rekey_error *error);

/* Removes the owner's set, and makes that of `heir` the owner's. */
MUST_USE bool work_files_remove(const struct work_files *files, uint64_t owner, uint64_t heir,
                                rekey_error *error);
