/* All that a run reads and writes, held against each other before any work starts, so that it can
 * write over nothing that it needs: however the paths are spelt, and whether or not they exist. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "io/location.h"

enum path_use {
    PATH_READ,
    PATH_WRITTEN,
    PATH_MANAGED /* a draft or a work file, which runs and files may share by rules of their own */
};

struct listed_path {
    uint64_t key; /* a hash of the resolved path, or of the inode */
    enum path_use use;
    const char *label, *origin;
};

/* Set the first two, and start the rest from zeros. */
struct path_list {
    const struct runtime *runtime;
    const char *store; /* may be NULL */
    VECTOR(struct listed_path) paths;
    VECTOR(struct slice) input_folders;
    struct arena text;
};

/* Add these first: nothing may be written below them. */
MUST_USE bool path_list_add_input_folder(struct path_list *list, struct location folder,
                                         rekey_error *error);

/* `origin` is the input or option that the path comes from, and is borrowed. Gives the path
 * resolved. */
MUST_USE bool path_list_add(struct path_list *list, struct location location, enum path_use use,
                            const char *origin, struct path *resolved, rekey_error *error);

/* For a path that is made from a resolved one. */
void path_list_add_managed(struct path_list *list, const char *resolved, const char *origin);

/* Any clash is wrong usage. */
MUST_USE bool path_list_check(struct path_list *list, rekey_error *error);

void path_list_free(struct path_list *list);
