/* Where an input or output is: a path, an object in S3, or a standard stream. */
#pragma once

#include "io/storage/storage.h"

/* `dash` is what "-" stands for. NULL gives LOCATION_NONE, and an unknown scheme is wrong usage. */
MUST_USE bool location_parse(const char *text, enum location_type dash, struct location *location,
                             rekey_error *error);

static inline bool location_is_standard(struct location location) {
    return location.type == LOCATION_STDIN || location.type == LOCATION_STDOUT;
}

/* For messages: the text, "stdin" or "stdout". */
const char *location_label(struct location location);

/* The one spelling that all ways to name the place have in common. It need not exist. */
MUST_USE bool location_resolve(struct location location, struct path *resolved, rekey_error *error);

MUST_USE bool location_describe(struct location location, const struct runtime *runtime,
                                struct file_facts *facts, rekey_error *error);

/* Makes the folder that the location lies in, where one is needed. */
MUST_USE bool location_make_folder(struct location location, rekey_error *error);

/* Fails now if a file could not be written there later. */
MUST_USE bool location_check_writable(struct location location, const struct runtime *runtime,
                                      rekey_error *error);

/* Visits the files at any depth, in the order of their names. Links are followed. */
MUST_USE bool location_list(struct location folder, const struct runtime *runtime,
                            const struct folder_visitor *visitor, rekey_error *error);
