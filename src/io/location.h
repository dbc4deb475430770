/* Where an input or output is: a path, or a standard stream. */
#pragma once

#include "base/files.h"
#include "base/runtime.h"

enum location_type {
    LOCATION_NONE,
    LOCATION_PATH,
    LOCATION_STDIN,
    LOCATION_STDOUT
};

struct location {
    enum location_type type;
    const char *text; /* borrowed; as the user gave it */
};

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

enum file_type {
    FILE_ABSENT, /* or out of reach, which opening it will explain */
    FILE_REGULAR,
    FILE_FOLDER,
    FILE_STREAM /* a pipe or device */
};

/* What is at a location. All but the type is 0 unless it is a regular file. */
struct file_facts {
    enum file_type type;
    uint64_t size;
    uint64_t version; /* differs after any change or replacement */
    uint64_t inode;   /* a hash that all names of one file share */
};

struct file_facts file_facts_of(const struct stat *status);

MUST_USE bool location_describe(struct location location, const struct runtime *runtime,
                                struct file_facts *facts, rekey_error *error);

/* Makes the folder that the location lies in, where one is needed. */
MUST_USE bool location_make_folder(struct location location, rekey_error *error);

/* A file below a folder. The strings last for one call of the visitor. */
struct folder_entry {
    const char *text; /* its location */
    const char *name; /* the end of that: its path within the folder */
    struct file_facts facts;
    const char *obstacle; /* why it cannot be read, or NULL */
};

struct folder_visitor {
    bool (*wants)(const char *name); /* asked of each part of a path */
    bool (*visit)(void *context, const struct folder_entry *entry, rekey_error *error);
    void *context;
};

/* Visits the files at any depth, in the order of their names. Links are followed. */
MUST_USE bool location_list(struct location folder, const struct runtime *runtime,
                            const struct folder_visitor *visitor, rekey_error *error);
