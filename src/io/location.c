#include "io/location.h"

#include <errno.h>
#include <fts.h>
#include <unistd.h>
#include <xxhash.h>

static bool has_scheme(const char *text) {
    size_t length =
        strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-");
    return length && slice_starts_with(slice_of(text + length), SLICE("://"));
}

bool location_parse(const char *text, enum location_type dash, struct location *location,
                    rekey_error *error) {
    *location = (struct location){!text                    ? LOCATION_NONE
                                  : strcmp(text, "-") == 0 ? dash
                                                           : LOCATION_PATH,
                                  text};
    return !text || !has_scheme(text) ||
           FAIL_AS(error, REKEY_USAGE, "%s: rekey knows no such place; give a path", text);
}

const char *location_label(struct location location) {
    return location.type == LOCATION_STDIN    ? "stdin"
           : location.type == LOCATION_STDOUT ? "stdout"
                                              : location.text;
}

bool location_resolve(struct location location, struct path *resolved, rekey_error *error) {
    return location.type == LOCATION_PATH
               ? path_resolve(location.text, resolved, error)
               : path_format(resolved, error, "%s", location_label(location));
}

struct file_facts file_facts_of(const struct stat *status) {
    if (!S_ISREG(status->st_mode))
        return (struct file_facts){.type = S_ISDIR(status->st_mode) ? FILE_FOLDER : FILE_STREAM};
    /* The time of change is the one that no tool can set back. The device is left out of the
     * version, since it differs between mounts of one share. */
    const int64_t version[] = {(int64_t)status->st_ino, status->st_size,
                               status->st_mtim.tv_sec,  status->st_mtim.tv_nsec,
                               status->st_ctim.tv_sec,  status->st_ctim.tv_nsec};
    const uint64_t inode[] = {status->st_dev, status->st_ino};
    return (struct file_facts){FILE_REGULAR, (uint64_t)status->st_size,
                               XXH3_64bits(version, sizeof version),
                               XXH3_64bits(inode, sizeof inode)};
}

bool location_describe(struct location location, const struct runtime *runtime,
                       struct file_facts *facts, rekey_error *error) {
    struct stat status;
    int failed =
        location.type == LOCATION_PATH
            ? stat(location.text, &status)
            : fstat(location.type == LOCATION_STDIN ? STDIN_FILENO : STDOUT_FILENO, &status);
    *facts = failed ? (struct file_facts){0} : file_facts_of(&status);
    return stop_check(runtime->stop, error);
}

bool location_make_folder(struct location location, rekey_error *error) {
    return location.type != LOCATION_PATH ||
           folder_make(path_folder(location.text).text, 0777, error);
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
            if (!entry.obstacle)
                entry.facts = file_facts_of(found->fts_statp);
            if (!stop_check(runtime->stop, error) ||
                !visitor->visit(visitor->context, &entry, error))
                return false;
        }
    }
    return !errno || FAIL_ERRNO(error, "cannot read the folder %s", folder);
}

bool location_list(struct location folder, const struct runtime *runtime,
                   const struct folder_visitor *visitor, rekey_error *error) {
    FTS *tree = fts_open((char *[]){(char *)folder.text, NULL}, FTS_LOGICAL, by_name);
    if (!tree)
        return FAIL_ERRNO(error, "cannot read the folder %s", folder.text);
    bool ok = walk(tree, folder.text, runtime, visitor, error);
    fts_close(tree);
    return ok;
}
