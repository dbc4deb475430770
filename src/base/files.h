/* Paths, folders and checked system calls. `name` is what messages call a descriptor. */
#pragma once

#include "base/buffer.h"

#include <limits.h>
#include <sys/stat.h>

struct path {
    char text[PATH_MAX];
};

MUST_USE PRINTF_LIKE(3) bool path_format(struct path *path, rekey_error *error, const char *format,
                                         ...);

/* What follows the last slash. */
const char *path_name(const char *path);

/* What comes before it, or ".". */
struct path path_folder(const char *path);

/* `path` with something before and after its last part. Where that part would grow too long for a
 * file system, a hash takes the place of its end. */
MUST_USE bool path_decorate(struct path *result, const char *path, const char *prefix,
                            const char *suffix, rekey_error *error);

/* Where the path leads, or will once it is made: absolute, and free of links, dangling ones too. */
MUST_USE bool path_resolve(const char *path, struct path *resolved, rekey_error *error);

static inline bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Makes the folder, durably, unless it is there. Missing parents get the usual mode. */
MUST_USE bool folder_make(const char *path, mode_t mode, rekey_error *error);

/* Makes the folder's entries durable. */
MUST_USE bool folder_sync(const char *path, rekey_error *error);

/* Appends what is left to read, and fails past 4 MiB. */
MUST_USE bool file_read_small(int descriptor, const char *name, struct buffer *text,
                              rekey_error *error);

MUST_USE bool file_write(int descriptor, struct slice bytes, const char *name, rekey_error *error);

/* Removes the file if it is there. */
MUST_USE bool file_remove(const char *path, rekey_error *error);

/* Locks on one byte, owned by the open file: the kernel releases them when it is closed, and they
 * exclude other threads as they do other processes. `type` is F_RDLCK, F_WRLCK or F_UNLCK.
 * Never waits; errno is EAGAIN if another holds the byte. */
bool file_try_lock(int descriptor, short type, off_t byte);
bool file_locked_by_other(int descriptor, off_t byte);
