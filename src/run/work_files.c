#include "run/work_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

/* A small file in the folder `owners`, which is also the lock on the name. */
struct owners {
    int descriptor;
    uint64_t of[WORK_OWN]; /* by place; 0 if unknown */
};

uint64_t work_owner(uint64_t owner, const char *word) {
    return XXH3_64bits_withSeed(word, strlen(word), owner);
}

bool work_files_path(const struct work_files *files, size_t ending, enum work_place place,
                     uint64_t owner, struct path *path, rekey_error *error) {
    char mark[sizeof "earlier-0123456789abcdef."] = "", suffix[NAME_MAX];
    if (place != WORK_PLAIN)
        snprintf(mark, sizeof mark, place == WORK_OWN ? "earlier-%016" PRIx64 "." : "earlier.",
                 owner);
    snprintf(suffix, sizeof suffix, "%s%s%s", *files->name ? "." : "", mark,
             files->endings[ending]);
    struct path stem;
    return path_format(&stem, error, "%s/%s", files->folder, files->name) &&
           path_decorate(path, stem.text, "", suffix, error);
}

/* Without O_CREAT, a name that nobody has owned gives no descriptor, and no failure. */
static bool lock_owners(const struct work_files *files, int create, struct owners *owners,
                        rekey_error *error) {
    struct path path;
    *owners = (struct owners){.descriptor = -1};
    if (!path_format(&path, error, "%s/owners/%016" PRIx64, files->folder,
                     work_owner(work_owner(0, files->name), files->endings[0])) ||
        (create && !folder_make(path_folder(path.text).text, 0777, error)))
        return false;
    owners->descriptor = open(path.text, O_RDWR | O_CLOEXEC | create, 0666);
    if (owners->descriptor < 0)
        return (!create && errno == ENOENT) || FAIL_ERRNO(error, "cannot write %s", path.text);
    flock(owners->descriptor, LOCK_EX);
    return read(owners->descriptor, owners->of, sizeof owners->of) >= 0 ||
           FAIL_ERRNO(error, "cannot read %s", path.text);
}

static bool set_owner(const struct work_files *files, struct owners *owners, enum work_place place,
                      uint64_t owner, rekey_error *error) {
    bool known = owners->of[place] == owner;
    owners->of[place] = owner;
    return known ||
           pwrite(owners->descriptor, owners->of, sizeof owners->of, 0) == sizeof owners->of ||
           FAIL_ERRNO(error, "cannot write in %s/owners", files->folder);
}

static bool unlock_owners(const struct owners *owners, bool ok) {
    if (owners->descriptor >= 0)
        close(owners->descriptor);
    return ok;
}

static size_t ending_count(const struct work_files *files) {
    return files->endings[1] ? 2 : 1;
}

static bool is_taken(const struct work_files *files, enum work_place place) {
    struct path path;
    for (size_t i = 0; i < ending_count(files); i++)
        if (work_files_path(files, i, place, 0, &path, &(rekey_error){0}) &&
            access(path.text, F_OK) == 0)
            return true;
    return false;
}

static bool move_aside(const struct work_files *files, struct owners *owners, struct path *aside,
                       rekey_error *error) {
    uint64_t owner = owners->of[WORK_PLAIN];
    enum work_place place = is_taken(files, WORK_EARLIER) ? WORK_OWN : WORK_EARLIER;
    if (place == WORK_EARLIER && !set_owner(files, owners, place, owner, error))
        return false;
    for (size_t i = ending_count(files); i--;) {
        struct path plain;
        if (!work_files_path(files, i, WORK_PLAIN, 0, &plain, error) ||
            !work_files_path(files, i, place, owner, aside, error))
            return false;
        if (rename(plain.text, aside->text) != 0 && errno != ENOENT)
            return FAIL_ERRNO(error, "cannot write %s", aside->text);
    }
    return true;
}

/* From `first` on, wherever the owner's set may lie. */
static bool remove_from(const struct work_files *files, const struct owners *owners,
                        enum work_place first, uint64_t owner, rekey_error *error) {
    struct path path;
    for (enum work_place place = first; place < WORK_PLACES; place++)
        for (size_t i = 0;
             i < ending_count(files) && (place == WORK_OWN || owners->of[place] == owner); i++)
            if (!work_files_path(files, i, place, owner, &path, error) ||
                !file_remove(path.text, error))
                return false;
    return true;
}

bool work_files_write(const struct work_files *files, uint64_t owner,
                      bool (*write)(const void *context, size_t ending, const char *path,
                                    rekey_error *error),
                      const void *context, struct path *displaced, rekey_error *error) {
    struct owners owners;
    struct path path;
    *displaced->text = '\0';
    bool ok = lock_owners(files, O_CREAT, &owners, error) &&
              remove_from(files, &owners, WORK_EARLIER, owner, error) &&
              (owners.of[WORK_PLAIN] == owner || !is_taken(files, WORK_PLAIN) ||
               move_aside(files, &owners, displaced, error)) &&
              set_owner(files, &owners, WORK_PLAIN, owner, error);
    for (size_t i = 0; ok && i < ending_count(files); i++)
        ok = work_files_path(files, i, WORK_PLAIN, 0, &path, error) &&
             folder_make(path_folder(path.text).text, 0777, error) &&
             write(context, i, path.text, error);
    return unlock_owners(&owners, ok);
}

bool work_files_remove(const struct work_files *files, uint64_t owner, uint64_t heir,
                       rekey_error *error) {
    struct owners owners;
    bool ok = lock_owners(files, 0, &owners, error) &&
              (owners.descriptor < 0 || remove_from(files, &owners, WORK_PLAIN, owner, error));
    for (enum work_place place = WORK_PLAIN; ok && heir && place < WORK_OWN; place++)
        ok = owners.of[place] != heir || set_owner(files, &owners, place, owner, error);
    return unlock_owners(&owners, ok);
}
