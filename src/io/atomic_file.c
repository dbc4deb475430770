#include "io/atomic_file.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CACHED_SIZE (8 * BULK_BLOCK_SIZE)

enum attempt {
    ATTEMPT_LOCKED,
    ATTEMPT_AGAIN,
    ATTEMPT_HELD,
    ATTEMPT_FAILED /* see errno */
};

static bool is_named(int descriptor, const char *path) {
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 && lstat(path, &named) == 0 &&
           same_file(&opened, &named);
}

/* Only the holder of a draft's lock may rename or remove it. */
static enum attempt lock_draft(const char *draft, int descriptor) {
    if (!file_try_lock(descriptor, F_WRLCK, 0))
        return errno == EAGAIN || errno == EACCES ? ATTEMPT_HELD : ATTEMPT_FAILED;
    return is_named(descriptor, draft) ? ATTEMPT_LOCKED : ATTEMPT_AGAIN;
}

static enum attempt try_new_draft(struct atomic_file *file, mode_t mode) {
    const char *draft = file->draft.text;
    int flags = O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    int descriptor = open(draft, flags | O_CREAT | O_EXCL, mode);
    bool leftover = descriptor < 0 && errno == EEXIST;
    if (leftover)
        descriptor = open(draft, flags);
    if (descriptor < 0)
        return leftover && errno == ENOENT ? ATTEMPT_AGAIN : ATTEMPT_FAILED;

    enum attempt attempt = lock_draft(draft, descriptor);
    /* A leftover is not reused: it may have the wrong owner or mode. */
    if (attempt == ATTEMPT_LOCKED && leftover)
        attempt = unlink(draft) == 0 ? ATTEMPT_AGAIN : ATTEMPT_FAILED;
    if (attempt == ATTEMPT_LOCKED)
        file->descriptor = descriptor;
    else
        close(descriptor);
    return attempt;
}

bool atomic_file_draft(const char *path, struct path *draft, rekey_error *error) {
    return path_decorate(draft, path, ".", ".rekey-part", error);
}

bool atomic_file_open(struct atomic_file *file, const char *path, mode_t mode, double patience,
                      rekey_error *error) {
    file->descriptor = -1;
    file->size = 0;
    file->bulk = NULL;

    struct stat old;
    struct path target;
    bool replacing = stat(path, &old) == 0;
    if (replacing && !S_ISREG(old.st_mode))
        return FAIL(error, "cannot write %s: it is not a regular file", path);
    if (replacing && access(path, W_OK) != 0)
        return FAIL_ERRNO(error, "cannot write %s", path);
    struct stat link;
    if (replacing && lstat(path, &link) == 0 && S_ISLNK(link.st_mode) &&
        realpath(path, target.text))
        path = target.text; /* keep the link, and replace what it points to */
    if (!path_format(&file->destination, error, "%s", path) ||
        !atomic_file_draft(path, &file->draft, error))
        return false;

    mode_t allowed = replacing ? old.st_mode & mode : mode;
    double deadline = clock_now() + patience;
    for (enum attempt attempt; (attempt = try_new_draft(file, allowed)) != ATTEMPT_LOCKED;) {
        if (attempt == ATTEMPT_FAILED)
            return FAIL_ERRNO(error, "cannot write %s", path);
        if (attempt == ATTEMPT_HELD && clock_now() >= deadline)
            return FAIL_AS(error, REKEY_TRY_LATER,
                           "another run is writing %s; try again when it has finished", path);
        if (attempt == ATTEMPT_HELD)
            clock_sleep(0.001);
    }
    /* A new file's mode is what the umask or the folder's ACL made of it. Until it is published,
     * others may not read it, and keep only what they need to try its lock. */
    struct stat made;
    file->mode = replacing || fstat(file->descriptor, &made) != 0 ? allowed : made.st_mode & mode;
    fchmod(file->descriptor, file->mode & 0622);
    return true;
}

bool atomic_file_write(struct atomic_file *file, struct slice bytes, struct bulk_copy *later,
                       rekey_error *error) {
    const char *name = file->destination.text;
    struct slice start = slice_head(bytes, CACHED_SIZE - file->size);
    if (!file_write(file->descriptor, start, name, error))
        return false;
    /* Sets the disk going, so that the sync has less left to do. Any error comes up again there. */
    if (start.size >= 64 * KIB)
        sync_file_range(file->descriptor, (off_t)file->size, (off_t)start.size,
                        SYNC_FILE_RANGE_WRITE);
    file->size += start.size;
    return start.size == bytes.size ||
           ((file->bulk || bulk_writer_start(file->descriptor, name, &file->bulk, error)) &&
            bulk_writer_append(file->bulk, slice_from(bytes, start.size), later, error));
}

bool atomic_file_flush(struct atomic_file *file, rekey_error *error) {
    bool ok = !file->bulk || bulk_writer_finish(file->bulk, error);
    bulk_writer_free(file->bulk);
    file->bulk = NULL;
    return ok;
}

/* Once the draft or its folder is removed, the name and the lock may be another run's. */
static bool check_named(const struct atomic_file *file, rekey_error *error) {
    return is_named(file->descriptor, file->draft.text) ||
           FAIL(error, "cannot put %s in place: its draft or its folder was removed meanwhile",
                file->destination.text);
}

bool atomic_file_publish(struct atomic_file *file, enum durability durability, rekey_error *error) {
    const char *path = file->destination.text;
    if (!atomic_file_flush(file, error))
        return false;
    fchmod(file->descriptor, file->mode); /* refused only where files have no modes */
    if (durability == DURABLE && fsync(file->descriptor) != 0)
        return FAIL_ERRNO(error, "cannot write %s", path);
    if (!check_named(file, error))
        return false;
    if (rename(file->draft.text, path) != 0)
        return FAIL_ERRNO(error, "cannot put %s in place", path);
    bool closed = close(file->descriptor) == 0 || FAIL_ERRNO(error, "cannot write %s", path);
    file->descriptor = -1;
    return closed && (durability != DURABLE || folder_sync(path_folder(path).text, error));
}

void atomic_file_discard(struct atomic_file *file) {
    if (file->descriptor < 0)
        return;
    bulk_writer_free(file->bulk);
    file->bulk = NULL;
    if (is_named(file->descriptor, file->draft.text))
        unlink(file->draft.text);
    close(file->descriptor);
    file->descriptor = -1;
}

bool side_file_replace(const char *path, struct slice bytes, rekey_error *error) {
    struct atomic_file file;
    bool ok = atomic_file_open(&file, path, 0666, SIDE_FILE_PATIENCE, error) &&
              atomic_file_write(&file, bytes, NULL, error) &&
              atomic_file_publish(&file, EXPENDABLE, error);
    atomic_file_discard(&file);
    return ok;
}
