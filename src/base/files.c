#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

bool path_format(struct path *path, rekey_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path->text, sizeof path->text, format, arguments);
    va_end(arguments);
    return (size_t)length < sizeof path->text ||
           FAIL(error, "%.80s...: the path is too long", path->text);
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

struct path path_folder(const char *path) {
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    while (length && path[length - 1] != '/')
        length--;
    struct slice part = length ? (struct slice){path, size_max(length - 1, 1)} : SLICE(".");
    struct path folder;
    snprintf(folder.text, sizeof folder.text, "%.*s", SLICE_ARGS(part));
    return folder;
}

bool path_decorate(struct path *result, const char *path, const char *prefix, const char *suffix,
                   rekey_error *error) {
    struct slice name = slice_of(path_name(path));
    size_t room = NAME_MAX - strlen(prefix) - strlen(suffix);
    char hash[sizeof "~0123456789abcdef"] = "";
    if (name.size > room) {
        room -=
            (size_t)snprintf(hash, sizeof hash, "~%016" PRIx64, XXH3_64bits(name.data, name.size));
        while (room && (name.data[room] & 0xc0) == 0x80) /* within a UTF-8 character */
            room--;
    }
    return path_format(result, error, "%.*s%s%.*s%s%s", (int)(name.data - path), path, prefix,
                       SLICE_ARGS(slice_head(name, room)), hash, suffix);
}

/* Takes one more step from a folder that is resolved already. */
static bool descend(struct path *at, struct slice name, unsigned *links_left, rekey_error *error);

static bool follow(struct path *at, const char *path, unsigned *links_left, rekey_error *error) {
    if (*path == '/')
        *at = (struct path){"/"};
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (!descend(at, (struct slice){path, length}, links_left, error))
            return false;
    }
    return true;
}

static bool descend(struct path *at, struct slice name, unsigned *links_left, rekey_error *error) {
    if (slice_equal(name, SLICE("..")))
        *at = path_folder(at->text);
    if (slice_starts_with(SLICE(".."), name))
        return true;
    struct path next, target;
    if (!path_format(&next, error, "%s/%.*s", at->text[1] ? at->text : "", SLICE_ARGS(name)))
        return false;
    ssize_t length = *links_left ? readlink(next.text, target.text, sizeof target.text - 1) : -1;
    if (length < 0) {
        *at = next;
        return true;
    }
    target.text[length] = '\0';
    --*links_left;
    return follow(at, target.text, links_left, error);
}

/* realpath() gives up at the first part that is missing. */
bool path_resolve(const char *path, struct path *resolved, rekey_error *error) {
    unsigned links_left = 40;
    return (*path == '/' || getcwd(resolved->text, sizeof resolved->text) ||
            FAIL_ERRNO(error, "cannot find the current folder")) &&
           follow(resolved, path, &links_left, error);
}

bool folder_make(const char *path, mode_t mode, rekey_error *error) {
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) || FAIL(error, "%s is not a folder", path);
    if (errno != ENOENT)
        return FAIL_ERRNO(error, "cannot make the folder %s", path);

    struct path parent = path_folder(path);
    if (!folder_make(parent.text, 0777, error))
        return false;
    if (mkdir(path, mode) != 0 && errno != EEXIST)
        return FAIL_ERRNO(error, "cannot make the folder %s", path);
    return folder_sync(parent.text, error);
}

bool folder_sync(const char *path, rekey_error *error) {
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL_ERRNO(error, "cannot open the folder %s", path);
    /* EINVAL: this file system has nothing to sync for a folder. */
    bool ok = fsync(descriptor) == 0 || errno == EINVAL ||
              FAIL_ERRNO(error, "cannot sync the folder %s", path);
    close(descriptor);
    return ok;
}

bool file_read_small(int descriptor, const char *name, struct buffer *text, rekey_error *error) {
    while (text->size <= 4 * MIB) {
        if (!buffer_reserve(text, 4 * KIB))
            return FAIL_MEMORY(error);
        ssize_t count = read(descriptor, text->data + text->size, 4 * KIB);
        if (count == 0)
            return true;
        if (count > 0)
            text->size += (size_t)count;
        else if (errno != EINTR)
            return FAIL_ERRNO(error, "cannot read %s", name);
    }
    return FAIL(error, "%s is larger than 4 MiB", name);
}

bool file_write(int descriptor, struct slice bytes, const char *name, rekey_error *error) {
    while (bytes.size) {
        ssize_t written = write(descriptor, bytes.data, bytes.size);
        if (written >= 0)
            bytes = slice_from(bytes, (size_t)written);
        else if (errno == EAGAIN) /* inherited from a parent that made it non-blocking */
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return FAIL_ERRNO(error, "cannot write %s", name);
    }
    return true;
}

bool file_remove(const char *path, rekey_error *error) {
    return unlink(path) == 0 || errno == ENOENT || FAIL_ERRNO(error, "cannot remove %s", path);
}

bool file_try_lock(int descriptor, short type, off_t byte) {
    struct flock range = {.l_type = type, .l_start = byte, .l_len = 1};
    return fcntl(descriptor, F_OFD_SETLK, &range) == 0;
}

bool file_locked_by_other(int descriptor, off_t byte) {
    struct flock range = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
    return fcntl(descriptor, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}
