/* The file system, with its pipes and the standard streams. */
#include "io/atomic_file.h"
#include "io/storage/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

/* ---- What is there ---- */

static bool resolve(struct location location, struct path *resolved, rekey_error *error) {
    return path_resolve(location.text, resolved, error);
}

static struct file_facts facts_of(const struct stat *status) {
    if (!S_ISREG(status->st_mode))
        return (struct file_facts){.type = S_ISDIR(status->st_mode) ? FILE_FOLDER : FILE_STREAM};
    /* The time of change is the one that no tool can set back. The device is left out of the
     * version, since it differs between mounts of one share. */
    const int64_t version[] = {(int64_t)status->st_ino, status->st_size,
                               status->st_mtim.tv_sec,  status->st_mtim.tv_nsec,
                               status->st_ctim.tv_sec,  status->st_ctim.tv_nsec};
    const uint64_t inode[] = {status->st_dev, status->st_ino};
    return (struct file_facts){
        FILE_REGULAR, (uint64_t)status->st_size, XXH3_64bits(version, sizeof version),
        XXH3_64bits(inode, sizeof inode),
        (double)status->st_mtim.tv_sec + (double)status->st_mtim.tv_nsec / 1e9};
}

static bool describe(struct location location, const struct runtime *runtime,
                     struct file_facts *facts, rekey_error *error) {
    (void)runtime, (void)error;
    struct stat status;
    int failed =
        location.type == LOCATION_PATH
            ? stat(location.text, &status)
            : fstat(location.type == LOCATION_STDIN ? STDIN_FILENO : STDOUT_FILENO, &status);
    *facts = failed ? (struct file_facts){0} : facts_of(&status);
    return true;
}

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static const char *obstacle_at(const FTSENT *found) {
    switch (found->fts_info) {
    case FTS_F:
        return NULL;
    case FTS_DC:
        return "it links to a folder that it is in";
    case FTS_SLNONE:
        return "it links to nothing";
    case FTS_DEFAULT:
        return "it is not a regular file"; /* a pipe that nobody writes to would hang the run */
    default:
        return strerrordesc_np(found->fts_errno);
    }
}

static bool walk(FTS *tree, const char *folder, const struct runtime *runtime,
                 const struct folder_visitor *visitor, rekey_error *error) {
    for (FTSENT *found; errno = 0, (found = fts_read(tree));) {
        if (found->fts_level && !visitor->wants(found->fts_name)) {
            fts_set(tree, found, FTS_SKIP);
        } else if (found->fts_info != FTS_D && found->fts_info != FTS_DP) {
            const char *name = found->fts_path + strlen(folder);
            struct folder_entry entry = {found->fts_path, name + strspn(name, "/"),
                                         .obstacle = obstacle_at(found)};
            if (!found->fts_level)
                return FAIL(error, "cannot read the folder %s: %s", folder, entry.obstacle);
            if (!entry.obstacle || found->fts_info == FTS_DNR)
                entry.facts = facts_of(found->fts_statp);
            if (!stop_check(runtime->stop, error) ||
                !visitor->visit(visitor->context, &entry, error))
                return false;
        }
    }
    return !errno || FAIL_ERRNO(error, "cannot read the folder %s", folder);
}

static bool list(struct location folder, const struct runtime *runtime,
                 const struct folder_visitor *visitor, rekey_error *error) {
    FTS *tree = fts_open((char *[]){(char *)folder.text, NULL}, FTS_LOGICAL, by_name);
    if (!tree)
        return FAIL_ERRNO(error, "cannot read the folder %s", folder.text);
    bool ok = walk(tree, folder.text, runtime, visitor, error);
    fts_close(tree);
    return ok;
}

/* ---- Reading ---- */

struct file {
    int descriptor;
    bool owns_descriptor;
    struct stat status; /* when it was opened */
    off_t origin;       /* where a regular file starts; standard input may be part-way through */
    const struct stop *stop;
    const atomic_bool *abandoned;
};

static bool open_file(struct location location, const struct runtime *runtime,
                      const atomic_bool *abandoned, void **opened, struct file_facts *facts,
                      rekey_error *error) {
    const char *path = location.text;
    struct file *file = *opened = malloc(sizeof *file);
    if (!file)
        return FAIL_MEMORY(error);
    *file = (struct file){.owns_descriptor = location.type == LOCATION_PATH,
                          .stop = runtime->stop,
                          .abandoned = abandoned};
    /* O_NONBLOCK: opening a named pipe would otherwise wait, deaf to the stop. */
    file->descriptor =
        file->owns_descriptor ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : STDIN_FILENO;
    if (file->descriptor < 0 || fstat(file->descriptor, &file->status) != 0)
        return FAIL_ERRNO(error, "cannot read %s", path);
    *facts = facts_of(&file->status);
    if (facts->type == FILE_REGULAR)
        file->origin = lseek(file->descriptor, 0, SEEK_CUR);
    else
        fcntl(file->descriptor, F_SETPIPE_SZ, MIB); /* fewer wake-ups, where it is allowed */
    return true;
}

static bool check_unchanged(const void *context, rekey_error *error) {
    const struct file *file = context;
    if (!S_ISREG(file->status.st_mode))
        return true;
    struct stat now;
    if (fstat(file->descriptor, &now) != 0)
        return FAIL_ERRNO(error, "cannot read");
    return (now.st_size == file->status.st_size &&
            memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim) == 0) ||
           FAIL(error, "the file changed while it was being read; run again once it is whole");
}

static bool is_readable_within(const struct file *file, double seconds) {
    struct pollfd readable = {.fd = file->descriptor, .events = POLLIN};
    return poll(&readable, 1, (int)(seconds * 1000)) > 0;
}

static bool read_pipe(struct file *file, struct buffer *bytes, size_t size, rekey_error *error) {
    while (stop_check(file->stop, error)) {
        if (*file->abandoned)
            return FAIL(error, "reading was abandoned");
        if (!is_readable_within(file, STOP_POLL_SECONDS))
            continue;
        ssize_t got = read(file->descriptor, bytes->data + bytes->size, size);
        if (got >= 0) {
            bytes->size += (size_t)got;
            return true;
        }
        if (errno != EAGAIN && errno != EINTR)
            return FAIL_ERRNO(error, "cannot read");
    }
    return false;
}

static bool read_file(void *context, uint64_t offset, struct buffer *bytes, size_t size,
                      rekey_error *error) {
    struct file *file = context;
    if (!S_ISREG(file->status.st_mode))
        return read_pipe(file, bytes, size, error);
    ssize_t got =
        pread(file->descriptor, bytes->data + bytes->size, size, file->origin + (off_t)offset);
    if (got < 0)
        return FAIL_ERRNO(error, "cannot read");
    if (!check_unchanged(file, error))
        return false;
    bytes->size += (size_t)got;
    return true;
}

static bool has_stalled(const void *file) {
    return !is_readable_within(file, 0.02);
}

static void close_file(void *context) {
    struct file *file = context;
    if (file->owns_descriptor && file->descriptor >= 0)
        close(file->descriptor);
    free(file);
}

/* ---- Writing ---- */

static bool check_writable(struct location location, const struct runtime *runtime,
                           rekey_error *error) {
    (void)runtime;
    return faccessat(AT_FDCWD, path_folder(location.text).text, W_OK, AT_EACCESS) == 0 ||
           FAIL_ERRNO(error, "cannot write %s", location.text);
}

static bool save(struct location location, struct slice bytes, const struct runtime *runtime,
                 rekey_error *error) {
    (void)runtime;
    return location.type == LOCATION_STDOUT
               ? file_write(STDOUT_FILENO, bytes, "standard output", error)
               : side_file_replace(location.text, bytes, error);
}

static bool open_draft(struct location location, mode_t mode, const struct runtime *runtime,
                       void **opened, rekey_error *error) {
    (void)runtime;
    struct atomic_file *draft = *opened = malloc(sizeof *draft);
    if (!draft)
        return FAIL_MEMORY(error);
    *draft = (struct atomic_file){.descriptor = -1};
    return atomic_file_open(draft, location.text, mode, 0, error);
}

static bool write_draft(void *draft, struct slice bytes, struct bulk_copy *later,
                        rekey_error *error) {
    return atomic_file_write(draft, bytes, later, error);
}

static bool flush_draft(void *draft, rekey_error *error) {
    return atomic_file_flush(draft, error);
}

static bool publish_draft(void *draft, rekey_error *error) {
    return atomic_file_publish(draft, DURABLE, error);
}

static void close_draft(void *draft) {
    atomic_file_discard(draft);
    free(draft);
}

static const struct storage_reading READING = {open_file, read_file, check_unchanged, has_stalled,
                                               .close = close_file};
static const struct storage_writing WRITING = {open_draft, write_draft, flush_draft, publish_draft,
                                               close_draft};

const struct storage LOCAL_STORAGE = {resolve, describe, list,    check_writable,
                                      save,    &READING, &WRITING};
