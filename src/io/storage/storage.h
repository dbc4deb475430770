/* A place where files are kept: the file system, or S3. The layers above reach it through
 * location.h, input.h and output.h, which say what each call does. */
#pragma once

#include "base/files.h"
#include "base/runtime.h"
#include "io/bulk_writer.h"

enum location_type {
    LOCATION_NONE,
    LOCATION_PATH,
    LOCATION_S3,
    LOCATION_STDIN,
    LOCATION_STDOUT
};

struct location {
    enum location_type type;
    const char *text; /* borrowed; as the user gave it */
};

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
    double modified;  /* seconds since 1970 */
};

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

struct storage {
    bool (*resolve)(struct location location, struct path *resolved, rekey_error *error);
    bool (*describe)(struct location location, const struct runtime *runtime,
                     struct file_facts *facts, rekey_error *error);
    bool (*list)(struct location folder, const struct runtime *runtime,
                 const struct folder_visitor *visitor, rekey_error *error);
    bool (*check_writable)(struct location location, const struct runtime *runtime,
                           rekey_error *error);
    bool (*save)(struct location location, struct slice bytes, const struct runtime *runtime,
                 rekey_error *error);
    const struct storage_reading *reading;
    const struct storage_writing *writing;
};

struct storage_reading {
    /* A `file` that was set is closed even after a failure. */
    bool (*open)(struct location location, const struct runtime *runtime,
                 const atomic_bool *abandoned, void **file, struct file_facts *facts,
                 rekey_error *error);
    /* Appends up to `size` bytes, for which there is room. A pipe ignores the offset. */
    bool (*read)(void *file, uint64_t offset, struct buffer *bytes, size_t size,
                 rekey_error *error);
    bool (*check_unchanged)(const void *file, rekey_error *error); /* optional */
    bool (*has_stalled)(const void *file);                         /* asked only of a pipe */
    void (*rest)(void *file); /* optional: the last pass is over */
    void (*close)(void *file);
};

/* Nobody sees a draft until it is published. */
struct storage_writing {
    /* A `draft` that was set is closed even after a failure. */
    bool (*open)(struct location location, mode_t mode, const struct runtime *runtime, void **draft,
                 rekey_error *error);
    /* `later` is as in bulk_writer_append(). */
    bool (*write)(void *draft, struct slice bytes, struct bulk_copy *later, rekey_error *error);
    bool (*flush)(void *draft, rekey_error *error); /* after the last write */
    bool (*publish)(void *draft, rekey_error *error);
    void (*close)(void *draft);
};

extern const struct storage LOCAL_STORAGE, S3_STORAGE;

static inline const struct storage *storage_of(struct location location) {
    return location.type == LOCATION_S3 ? &S3_STORAGE : &LOCAL_STORAGE;
}
