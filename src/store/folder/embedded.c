/* The embedded store: its folder, and the calls of backend.h. */
#include "base/clock.h"
#include "base/files.h"
#include "store/backend.h"
#include "store/folder/records.h"
#include "store/folder/tally.h"
#include "store/folder/write_lock.h"
#include "store/folder/writer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Made once the store has settings. It tells a store that has lost its data from one whose first
 * `init` was cut short, so that a routine `init` cannot start the former afresh. */
#define MARKER_FILE "initialised"

static const char *const STORE_FILES[] = {MARKER_FILE, DATA_FILE, READERS_FILE, WRITE_LOCK_FILE,
                                          TALLY_FILE};

struct embedded {
    struct backend backend;
    const char *path;
    const struct store_options *options;
    int folder;
    struct database *database;
    struct finder finder;
    struct writer *writer;
};

static struct embedded *embedded_of(struct backend *backend) {
    return (struct embedded *)backend;
}

static bool is_marked(const struct embedded *store) {
    return faccessat(store->folder, MARKER_FILE, F_OK, 0) == 0;
}

static bool mark(const struct embedded *store, rekey_error *error) {
    int marker = openat(store->folder, MARKER_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return ((marker >= 0 && close(marker) == 0) || FAIL_ERRNO(error, "cannot write to it")) &&
           folder_sync(store->path, error);
}

static bool read_settings(struct backend *backend, uint64_t *revision, struct buffer *text,
                          rekey_error *error) {
    struct embedded *store = embedded_of(backend);
    bool marked = is_marked(store);
    struct transaction transaction;
    if (!database_read(store->database, &transaction, error))
        return false;
    bool ok = records_read_settings(&transaction, revision, text, error);
    transaction_end(&transaction);
    if (!ok)
        return false;
    if (marked)
        return *revision || FAIL_DAMAGED(error, DATA_FILE " holds nothing");
    return !*revision || mark(store, error);
}

static bool write_settings(struct embedded *store, uint64_t revision, struct slice text,
                           rekey_error *error) {
    struct transaction transaction;
    if (!database_write(store->database, &transaction, error))
        return false;
    uint64_t current;
    bool ok = records_read_settings(&transaction, &current, NULL, error);
    if (ok && current < revision &&
        (ok = records_write_settings(&transaction, revision, text, error)))
        return transaction_commit(&transaction, error);
    transaction_end(&transaction);
    return ok;
}

static bool claim_settings(struct backend *backend, uint64_t revision, struct slice text,
                           rekey_error *error) {
    struct embedded *store = embedded_of(backend);
    double deadline = clock_now() + store->options->runtime.limits.retry_seconds;
    struct write_lock lock;
    bool ok = write_lock_open(&lock, store->folder, error) &&
              write_lock_acquire(&lock, deadline, store->options->runtime.stop, error) &&
              write_settings(store, revision, text, error);
    write_lock_close(&lock);
    return ok;
}

static bool find(struct backend *backend, const struct settings *settings, struct mapping *mappings,
                 size_t count, rekey_error *error) {
    (void)settings;
    uint64_t snapshot;
    return finder_find(&embedded_of(backend)->finder, mappings, count, &snapshot, error);
}

static bool claim(struct backend *backend, const struct settings *settings,
                  struct mapping *mappings, size_t count, rekey_error *error) {
    return writer_claim(embedded_of(backend)->writer, settings->revision, mappings, count, error);
}

static bool sync_claims(struct backend *backend, rekey_error *error) {
    return writer_sync(embedded_of(backend)->writer, error);
}

static bool scan(struct backend *backend, const struct settings *settings,
                 const struct store_visitor *visitor, rekey_error *error) {
    struct embedded *store = embedded_of(backend);
    return records_scan(store->database, settings, visitor, store->options->runtime.stop, error);
}

static bool destroy(struct backend *backend, rekey_error *error) {
    struct embedded *store = embedded_of(backend);
    for (size_t i = 0; i < COUNT_OF(STORE_FILES); i++)
        if (unlinkat(store->folder, STORE_FILES[i], 0) != 0 && errno != ENOENT)
            return FAIL_ERRNO(error, "cannot remove %s", STORE_FILES[i]);
    return rmdir(store->path) == 0 || FAIL_ERRNO(error, "cannot remove it");
}

static void close_store(struct backend *backend) {
    struct embedded *store = embedded_of(backend);
    writer_free(store->writer);
    finder_free(&store->finder);
    database_close(store->database);
    if (store->folder >= 0)
        close(store->folder);
    free(store);
}

static const struct backend_calls CALLS = {.read_settings = read_settings,
                                           .claim_settings = claim_settings,
                                           .find = find,
                                           .claim = claim,
                                           .sync = sync_claims,
                                           .scan = scan,
                                           .destroy = destroy,
                                           .close = close_store};

static bool make_folder(const char *path, enum store_mode mode, rekey_error *error) {
    if (mode != STORE_CREATE_NEW)
        return mode == STORE_EXISTING || folder_make(path, 0700, error);
    if (mkdir(path, 0700) == 0)
        return true;
    return errno == EEXIST ? FAIL(error, "it exists already; name a new one")
                           : FAIL_ERRNO(error, "cannot create it");
}

static bool fail_absent(rekey_error *error) {
    return FAIL(error, "there is no store here; check the path. To start one, in which every ID "
                       "gets a new UUID, run: rekey init");
}

static int is_foreign(const struct dirent *entry) {
    for (size_t i = 0; i < COUNT_OF(STORE_FILES); i++)
        if (strcmp(entry->d_name, STORE_FILES[i]) == 0)
            return false;
    return entry->d_name[0] != '.' && strcmp(entry->d_name, "lost+found") != 0;
}

static bool prepare_empty_folder(const struct embedded *store, rekey_error *error) {
    struct dirent **entries;
    int count = scandir(store->path, &entries, is_foreign, NULL);
    if (count < 0)
        return FAIL_ERRNO(error, "cannot list it");
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    if (count)
        return FAIL(error, "this folder holds other files; name a new or an empty one");
    return fchmod(store->folder, 0700) == 0 || FAIL_ERRNO(error, "cannot make it private");
}

static bool check_folder(const struct embedded *store, enum store_mode mode, rekey_error *error) {
    struct statfs system;
    uint32_t type = fstatfs(store->folder, &system) == 0 ? (uint32_t)system.f_type : 0;
    if (type == NFS_SUPER_MAGIC || type == CIFS_SUPER_MAGIC || type == SMB2_SUPER_MAGIC)
        return FAIL(error, "it is on a network file system, where locks and mapped files are not "
                           "safe; use a local disk, or dynamodb://TABLE");
    bool marked = is_marked(store);
    struct stat data;
    int found = fstatat(store->folder, DATA_FILE, &data, 0);
    if (found != 0 && errno != ENOENT)
        return FAIL_ERRNO(error, "cannot open it");
    if (found == 0 && data.st_size)
        return true;
    if (marked)
        return FAIL_DAMAGED(error, DATA_FILE " is missing or empty");
    return mode == STORE_EXISTING ? fail_absent(error) : prepare_empty_folder(store, error);
}

static bool open_folder(struct embedded *store, rekey_error *error) {
    store->folder = open(store->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return store->folder >= 0 ||
           (errno == ENOENT ? fail_absent(error) : FAIL_ERRNO(error, "cannot open it"));
}

static bool start_working(struct embedded *store, rekey_error *error) {
    finder_init(&store->finder, store->database);
    return writer_create(&store->finder, store->folder, store->options, &store->writer, error);
}

bool embedded_has_file(const char *folder, const char *path) {
    struct stat file, own;
    struct path own_path;
    rekey_error too_long;
    if (stat(path, &file) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(STORE_FILES); i++)
        if (path_format(&own_path, &too_long, "%s/%s", folder, STORE_FILES[i]) &&
            stat(own_path.text, &own) == 0 && same_file(&file, &own))
            return true;
    return false;
}

bool embedded_open(const char *folder, enum store_mode mode, const struct store_options *options,
                   struct backend **backend, rekey_error *error) {
    struct embedded *store = malloc(sizeof *store);
    if (!store)
        return FAIL_MEMORY(error);
    *store = (struct embedded){
        .backend.calls = &CALLS, .path = folder, .options = options, .folder = -1};
    bool made = make_folder(folder, mode, error);
    if (made && open_folder(store, error) && check_folder(store, mode, error) &&
        database_open(folder, &store->database, error) && start_working(store, error)) {
        *backend = &store->backend;
        return true;
    }
    rekey_error lesser;
    if (made && mode == STORE_CREATE_NEW)
        destroy(&store->backend, &lesser);
    close_store(&store->backend);
    return false;
}
