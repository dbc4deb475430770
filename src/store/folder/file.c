/* Odd and even commits take turns at two pairs of root pages. So a write that is torn leaves the
 * commit before it, and a page that rots leaves its twin. If a pair is lost whole, or the file is
 * replaced by an older one, the witness tells: it is a copy of the last root that was durable. */
#include "store/folder/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define MAGIC "rekey\0\r\n"

enum {
    ROOT_COPIES = 2,
    ROOT_PAGES = 2 * ROOT_COPIES
};

static off_t offset_of(uint64_t page) {
    return (off_t)(page * PAGE_BYTES);
}

static uint64_t first_root_page(uint64_t commit) {
    return commit % 2 * ROOT_COPIES;
}

bool file_write_at(int descriptor, struct slice bytes, off_t offset) {
    while (bytes.size) {
        ssize_t written = pwrite(descriptor, bytes.data, bytes.size, offset);
        if (written < 0)
            return false;
        bytes = slice_from(bytes, (size_t)written);
        offset += written;
    }
    return true;
}

/* ---- Pages ---- */

uint64_t page_checksum(const void *page) {
    return XXH3_64bits(page, PAGE_BYTES);
}

bool file_read_page(const struct file *file, struct link link, void *page, rekey_error *error) {
    ssize_t size = pread(file->descriptor, page, PAGE_BYTES, offset_of(link.page));
    if (size < 0)
        return FAIL_ERRNO(error, "cannot read " MAPPINGS_FILE);
    return (size == PAGE_BYTES && page_checksum(page) == link.checksum) ||
           FAIL_DAMAGED(error, "a page of " MAPPINGS_FILE " fails its checksum");
}

bool file_write_pages(const struct file *file, uint64_t first, struct slice pages,
                      rekey_error *error) {
    return file_write_at(file->descriptor, pages, offset_of(first)) ||
           FAIL_ERRNO(error, "cannot write " MAPPINGS_FILE);
}

bool file_read_chain(const struct file *file, struct link *link, struct buffer *bytes,
                     rekey_error *error) {
    struct chain_page page;
    if (!file_read_page(file, *link, &page, error))
        return false;
    *link = page.next;
    buffer_append(bytes, page.bytes, size_min(page.size, sizeof page.bytes));
    return buffer_check(bytes, error);
}

/* ---- Reading the root ---- */

static uint64_t root_checksum(const struct root *root) {
    return XXH3_64bits(root, offsetof(struct root, checksum));
}

/* A copy that is not sound comes back zeroed. */
static bool read_copy(int descriptor, uint64_t page, struct root *copy) {
    ssize_t size = pread(descriptor, copy, sizeof *copy, offset_of(page));
    if (size != sizeof *copy || copy->checksum != root_checksum(copy))
        *copy = (struct root){0};
    return size >= 0;
}

static bool read_witness(const struct file *file, struct root *witness, rekey_error *error) {
    *witness = (struct root){0};
    int descriptor = openat(file->folder, WITNESS_FILE, O_RDONLY | O_CLOEXEC);
    bool ok = (descriptor < 0 ? errno == ENOENT : read_copy(descriptor, 0, witness)) ||
              FAIL_ERRNO(error, "cannot read " WITNESS_FILE);
    if (descriptor >= 0)
        close(descriptor);
    return ok;
}

/* Whether `root` is `earlier` or can have followed it. */
static bool follows(const struct root *root, const struct root *earlier) {
    return !earlier->commit ||
           (uuid_equal(&root->file_id, &earlier->file_id) &&
            (root->commit > earlier->commit || root->checksum == earlier->checksum));
}

bool file_is_behind_witness(const struct file *file, const struct root *root) {
    struct root witness;
    return !read_witness(file, &witness, &(rekey_error){0}) || !follows(root, &witness);
}

static bool read_newest_copy(const struct file *file, struct root *newest, rekey_error *error) {
    *newest = (struct root){0};
    for (uint64_t page = 0; page < ROOT_PAGES; page++) {
        struct root copy;
        if (!read_copy(file->descriptor, page, &copy))
            return FAIL_ERRNO(error, "cannot read " MAPPINGS_FILE);
        if (copy.commit > newest->commit)
            *newest = copy;
    }
    if (newest->format > FOLDER_FORMAT)
        return FAIL(error,
                    "it has format %" PRIu64 ", from a newer rekey; this one reads format %d, so "
                    "upgrade it",
                    newest->format, FOLDER_FORMAT);
    return (newest->commit && newest->height < HEIGHT_MAX) ||
           FAIL_DAMAGED(error, MAPPINGS_FILE " has no root");
}

/* Another process may be committing, so what is expected is read before what is there. */
bool file_read_root(const struct file *file, struct root *root, rekey_error *error) {
    struct root witness, newest;
    if (!read_witness(file, &witness, error) || !read_newest_copy(file, &newest, error))
        return false;
    if (!follows(&newest, root))
        return FAIL(error, MAPPINGS_FILE " was overwritten while it was in use");
    if (!file->salvaging && !follows(&newest, &witness))
        return FAIL_GONE_BACK(error, MAPPINGS_FILE, WITNESS_FILE);
    if (newest.commit == root->commit)
        return true;
    if (!file->salvaging && lseek(file->descriptor, 0, SEEK_END) < offset_of(newest.page_count))
        return FAIL_DAMAGED(error, MAPPINGS_FILE " is cut short");
    /* Its writer may not have synced it yet. A file system that is read-only has no need to. */
    if (newest.commit > witness.commit && fdatasync(file->descriptor) != 0 && errno != EROFS &&
        errno != EINVAL)
        return FAIL_ERRNO(error, "cannot sync " MAPPINGS_FILE);
    *root = newest;
    return true;
}

bool file_root_is_newest(const struct file *file, const struct root *root) {
    struct root other;
    return read_copy(file->descriptor, first_root_page(root->commit + 1), &other) && other.commit &&
           other.commit == root->commit - 1;
}

bool file_has_reached(const struct file *file, const struct root *root) {
    struct root copy;
    return read_copy(file->descriptor, first_root_page(root->commit), &copy) &&
           follows(&copy, root);
}

/* ---- Writing the root ---- */

struct root root_before_commits(void) {
    return (struct root){.magic = MAGIC, .format = FOLDER_FORMAT, .page_count = ROOT_PAGES};
}

/* Asking for a file's times, as stat() does, would make its next write record them anew. */
bool file_has_name(int descriptor, int folder, const char *path) {
    struct statx named, held;
    return statx(folder, path, 0, STATX_INO, &named) == 0 &&
           statx(descriptor, "", AT_EMPTY_PATH, STATX_INO, &held) == 0 &&
           named.stx_ino == held.stx_ino && named.stx_dev_major == held.stx_dev_major &&
           named.stx_dev_minor == held.stx_dev_minor;
}

bool file_copy_access(int from, int to) {
    struct stat status;
    return fstat(from, &status) == 0 &&
           (fchown(to, status.st_uid, status.st_gid) == 0 ||
            fchown(to, (uid_t)-1, status.st_gid) == 0 || errno == EPERM || errno == EINVAL) &&
           (fchmod(to, status.st_mode & 0666) == 0 || errno == EPERM);
}

/* It is not synced: one that is stale or missing merely asks less. */
static bool write_witness(const struct file *file, const struct root *root, bool create,
                          rekey_error *error) {
    int flags = O_WRONLY | O_CLOEXEC | (create ? O_CREAT : 0);
    int descriptor = openat(file->folder, WITNESS_FILE, flags, 0600);
    if (descriptor < 0)
        return errno == ENOENT || FAIL_ERRNO(error, "cannot write " WITNESS_FILE);
    bool ok = ((!create || file_copy_access(file->descriptor, descriptor)) &&
               file_write_at(descriptor, (struct slice){(const char *)root, sizeof *root}, 0)) ||
              FAIL_ERRNO(error, "cannot write " WITNESS_FILE);
    close(descriptor);
    return ok;
}

/* EINVAL: this file system has nothing to sync for a folder. */
static bool sync_names(const struct file *file, rekey_error *error) {
    return fsync(file->folder) == 0 || errno == EINVAL || FAIL_ERRNO(error, "cannot sync it");
}

bool file_ensure_witness(const struct file *file, const struct root *root, rekey_error *error) {
    return faccessat(file->folder, WITNESS_FILE, F_OK, 0) == 0 ||
           (sync_names(file, error) && write_witness(file, root, true, error) &&
            sync_names(file, error));
}

static bool sync_pages(const struct file *file, rekey_error *error) {
    return fdatasync(file->descriptor) == 0 || FAIL_ERRNO(error, "cannot sync " MAPPINGS_FILE);
}

bool file_commit(const struct file *file, struct root *root, rekey_error *error) {
    root->commit++;
    root->checksum = root_checksum(root);
    char copies[ROOT_COPIES][PAGE_BYTES] = {0};
    for (size_t i = 0; i < ROOT_COPIES; i++)
        memcpy(copies[i], root, sizeof *root);
    return sync_pages(file, error) &&
           file_write_pages(file, first_root_page(root->commit),
                            (struct slice){(char *)copies, sizeof copies}, error) &&
           sync_pages(file, error) && (file->folder < 0 || write_witness(file, root, false, error));
}
