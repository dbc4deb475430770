/* The store in a folder: its files, and the calls of backend.h.
 *
 * Locks nest in this order: store.c's `reloading`, `opening` here, the write lock of a draft,
 * format 1's write lock; and the store's write lock, the writer's monitor, the finder's lock. */
#include "base/files.h"
#include "store/backend.h"
#include "store/folder/create.h"
#include "store/folder/scan.h"
#include "store/folder/writer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <unistd.h>

static const char *const STORE_FILES[] = {
    WITNESS_FILE,      MAPPINGS_FILE,        DRAFT_FILE,        FORMAT1_MARKER_FILE,
    FORMAT1_DATA_FILE, FORMAT1_READERS_FILE, FORMAT1_LOCK_FILE, FORMAT1_TALLY_FILE};

struct folder_store {
    struct backend backend;
    const char *path;
    int origin; /* the working folder, which a caller of the library may leave */
    const struct store_options *options;
    struct format1 old;

    /* Until MAPPINGS_FILE exists, `old` is the store, if anything is. */
    pthread_mutex_t opening;
    atomic_bool is_current;
    struct file file;
    struct finder *finder;
    struct writer *writer;
};

static struct folder_store *store_of(struct backend *backend) {
    return (struct folder_store *)backend;
}

static bool has_file(const struct folder_store *store, const char *name) {
    return faccessat(store->file.folder, name, F_OK, 0) == 0;
}

/* ---- Reaching the current format ---- */

static bool open_mappings_file(struct folder_store *store, rekey_error *error) {
    struct file *file = &store->file;
    bool witnessed = has_file(store, WITNESS_FILE);
    file->descriptor = openat(file->folder, MAPPINGS_FILE, O_RDWR | O_CLOEXEC);
    int denial = file->descriptor < 0 ? errno : 0;
    if (denial == ENOENT)
        return !witnessed || FAIL_DAMAGED(error, MAPPINGS_FILE " is missing");
    if (denial &&
        (file->descriptor = openat(file->folder, MAPPINGS_FILE, O_RDONLY | O_CLOEXEC)) < 0)
        return FAIL_ERRNO(error, "cannot open " MAPPINGS_FILE);
    if (finder_create(file, &store->finder, error) &&
        writer_create(file, denial, store->finder, store->options, &store->writer, error)) {
        store->backend.format = FOLDER_FORMAT;
        store->is_current = true;
        return true;
    }
    finder_free(store->finder);
    store->finder = NULL;
    close(file->descriptor);
    file->descriptor = -1;
    return false;
}

/* Opens MAPPINGS_FILE if it has appeared. */
static bool look_for_current(struct folder_store *store, rekey_error *error) {
    if (store->is_current)
        return true;
    pthread_mutex_lock(&store->opening);
    bool ok = store->is_current || open_mappings_file(store, error);
    pthread_mutex_unlock(&store->opening);
    return ok;
}

static bool is_in_place(const struct folder_store *store, const char *name, int descriptor) {
    struct path path;
    return path_format(&path, &(rekey_error){0}, "%s/%s", store->path, name) &&
           file_has_name(descriptor, store->origin, path.text);
}

/* `settings` are for a store that has none. */
static bool make_current(struct folder_store *store, struct slice settings, rekey_error *error) {
    pthread_mutex_lock(&store->opening);
    bool ok = store->is_current || open_mappings_file(store, error);
    if (ok && !store->is_current)
        ok = create_mappings_file(&store->old, settings, store->options, error) &&
             open_mappings_file(store, error) && (store->is_current || FAIL_REPLACED(error));
    pthread_mutex_unlock(&store->opening);
    return ok;
}

/* ---- The backend's calls ---- */

static bool read_settings(struct backend *backend, uint64_t *revision, struct buffer *text,
                          rekey_error *error) {
    struct folder_store *store = store_of(backend);
    if (!look_for_current(store, error))
        return false;
    if (!store->is_current)
        return store->old.data < 0 || format1_read_settings(&store->old, revision, text, error);
    struct root root;
    if (!finder_refresh(store->finder, &root, error) ||
        !scan_settings(&store->file, &root, text, error))
        return false;
    *revision = root.revision;
    return true;
}

static bool claim_settings(struct backend *backend, uint64_t revision, struct slice text,
                           rekey_error *error) {
    struct folder_store *store = store_of(backend);
    return make_current(store, text, error) &&
           writer_claim_settings(store->writer, revision, text, error);
}

static bool upgrade(struct backend *backend, rekey_error *error) {
    return make_current(store_of(backend), SLICE(""), error);
}

static bool find(struct backend *backend, const struct settings *settings, struct mapping *mappings,
                 size_t count, rekey_error *error) {
    (void)settings;
    struct folder_store *store = store_of(backend);
    uint64_t commit;
    return look_for_current(store, error) &&
           (store->is_current ? finder_find(store->finder, mappings, count, true, &commit, error)
                              : format1_find(&store->old, mappings, count, error));
}

static bool claim(struct backend *backend, const struct settings *settings,
                  struct mapping *mappings, size_t count, rekey_error *error) {
    struct folder_store *store = store_of(backend);
    if (store->is_current)
        return writer_claim(store->writer, settings->revision, mappings, count, error);
    /* An upgrade makes a new revision of the settings. */
    return find(backend, settings, mappings, count, error) &&
           (mappings_all_settled(mappings, count) || upgrade(backend, error));
}

/* The lock is on the folder, which is there in every format, and before there is a store. */
static bool take_lease(struct backend *backend, rekey_error *error) {
    if (flock(store_of(backend)->file.folder, LOCK_EX | LOCK_NB) == 0)
        return true;
    return errno == EWOULDBLOCK ? FAIL_LEASED(error) : FAIL_ERRNO(error, "cannot lock it");
}

static bool sync_claims(struct backend *backend, rekey_error *error) {
    struct folder_store *store = store_of(backend);
    return !store->is_current || writer_sync(store->writer, error);
}

static bool check_in_place(struct backend *backend, rekey_error *error) {
    struct folder_store *store = store_of(backend);
    if (!store->is_current && is_in_place(store, FORMAT1_DATA_FILE, store->old.data))
        return true;
    if (!look_for_current(store, error))
        return false;
    if (!store->is_current || !is_in_place(store, MAPPINGS_FILE, store->file.descriptor))
        return FAIL_REPLACED(error);
    struct root root = finder_root(store->finder);
    return file_has_reached(&store->file, &root) || finder_refresh(store->finder, &root, error);
}

struct kind_check {
    const struct settings *settings;
    const struct store_visitor *visitor;
};

static bool visit_known_kind(void *context, const struct mapping *mapping, rekey_error *error) {
    const struct kind_check *check = context;
    if (mapping->kind >= check->settings->kind_count)
        return FAIL_AS(error, REKEY_TRY_LATER, "a kind was added while it was read; try again");
    return check->visitor->mapping(check->visitor->context, mapping, error);
}

static bool pass_on_fault(void *context, const char *problem, rekey_error *error) {
    const struct store_visitor *visitor = ((struct kind_check *)context)->visitor;
    return visitor->fault(visitor->context, problem, error);
}

static bool scan(struct backend *backend, const struct settings *settings,
                 const struct store_visitor *visitor, rekey_error *error) {
    struct folder_store *store = store_of(backend);
    struct kind_check check = {settings, visitor};
    struct store_visitor checking = {visit_known_kind, pass_on_fault, &check};
    struct salvage salvage = {settings, &checking};
    const struct stop *stop = store->options->runtime.stop;
    bool salvaging = store->options->salvage;
    if (!look_for_current(store, error))
        return false;
    if (!store->is_current)
        return salvaging ? format1_salvage(&store->old, &salvage, stop, error)
                         : format1_scan(&store->old, &checking, stop, error);
    struct root root;
    return finder_refresh(store->finder, &root, error) &&
           (salvaging ? scan_salvage(&store->file, root, &salvage, stop, error)
                      : scan_mappings(&store->file, root, &checking, stop, error));
}

static bool count_kinds(struct backend *backend, uint64_t counts[KINDS_MAX], bool *known,
                        rekey_error *error) {
    struct folder_store *store = store_of(backend);
    struct root root;
    *known = store->is_current;
    return !*known || (finder_refresh(store->finder, &root, error) &&
                       scan_counts(&store->file, root, counts, error));
}

static bool destroy(struct backend *backend, rekey_error *error) {
    struct folder_store *store = store_of(backend);
    for (size_t i = 0; i < COUNT_OF(STORE_FILES); i++)
        if (unlinkat(store->file.folder, STORE_FILES[i], 0) != 0 && errno != ENOENT)
            return FAIL_ERRNO(error, "cannot remove %s", STORE_FILES[i]);
    return rmdir(store->path) == 0 || FAIL_ERRNO(error, "cannot remove it");
}

static void close_store(struct backend *backend) {
    struct folder_store *store = store_of(backend);
    writer_free(store->writer);
    finder_free(store->finder);
    const int descriptors[] = {store->file.descriptor, store->file.folder, store->old.data,
                               store->origin};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    free(store);
}

static const struct backend_calls CALLS = {.read_settings = read_settings,
                                           .claim_settings = claim_settings,
                                           .upgrade = upgrade,
                                           .find = find,
                                           .claim = claim,
                                           .take_lease = take_lease,
                                           .sync = sync_claims,
                                           .check_in_place = check_in_place,
                                           .scan = scan,
                                           .count = count_kinds,
                                           .destroy = destroy,
                                           .close = close_store};

/* ---- Opening ---- */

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

static bool prepare_empty_folder(const struct folder_store *store, rekey_error *error) {
    struct dirent **entries;
    int count = scandir(store->path, &entries, is_foreign, NULL);
    if (count < 0)
        return FAIL_ERRNO(error, "cannot list it");
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    if (count)
        return FAIL(error, "this folder holds other files; name a new or an empty one");
    return fchmod(store->file.folder, 0700) == 0 || FAIL_ERRNO(error, "cannot make it private");
}

static bool open_folder(struct folder_store *store, rekey_error *error) {
    if (store->path[0] != '/' && (store->origin = open(".", O_PATH | O_CLOEXEC)) < 0)
        return FAIL_ERRNO(error, "cannot open the working folder");
    int folder = store->file.folder = store->old.folder =
        open(store->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return errno == ENOENT ? fail_absent(error) : FAIL_ERRNO(error, "cannot open it");
    struct statfs system;
    uint32_t type = fstatfs(folder, &system) == 0 ? (uint32_t)system.f_type : 0;
    if (type == NFS_SUPER_MAGIC || type == CIFS_SUPER_MAGIC || type == SMB2_SUPER_MAGIC)
        return FAIL(error, "it is on a network file system, where locks and caches are not safe; "
                           "use a local disk, or dynamodb://TABLE");
    return true;
}

/* Format 1's file is opened first, since an upgrade replaces it last. */
static bool open_files(struct folder_store *store, enum store_mode mode, rekey_error *error) {
    bool was_format1 = has_file(store, FORMAT1_MARKER_FILE);
    int *data = &store->old.data;
    *data = openat(store->file.folder, FORMAT1_DATA_FILE, O_RDONLY | O_CLOEXEC);
    int failure = *data < 0 ? errno : 0;
    if (!look_for_current(store, error))
        return false;
    if (*data >= 0 && (store->is_current || lseek(*data, 0, SEEK_END) == 0)) {
        close(*data);
        *data = -1;
    }
    if (store->is_current || *data >= 0)
        return true;
    errno = failure;
    if (failure && failure != ENOENT)
        return FAIL_ERRNO(error, "cannot open " FORMAT1_DATA_FILE);
    if (was_format1)
        return FAIL_DAMAGED(error, FORMAT1_DATA_FILE " is missing or empty");
    return mode == STORE_EXISTING ? fail_absent(error) : prepare_empty_folder(store, error);
}

bool folder_store_has_file(const char *folder, const char *path) {
    struct stat file, own;
    struct path own_path;
    if (stat(path, &file) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(STORE_FILES); i++)
        if (path_format(&own_path, &(rekey_error){0}, "%s/%s", folder, STORE_FILES[i]) &&
            stat(own_path.text, &own) == 0 && same_file(&file, &own))
            return true;
    return false;
}

bool folder_store_open(const char *path, enum store_mode mode, const struct store_options *options,
                       struct backend **backend, rekey_error *error) {
    struct folder_store *store = malloc(sizeof *store);
    if (!store)
        return FAIL_MEMORY(error);
    *store = (struct folder_store){.backend = {&CALLS, .format = 1},
                                   .path = path,
                                   .origin = -1,
                                   .options = options,
                                   .old = {-1, -1, options->salvage},
                                   .opening = PTHREAD_MUTEX_INITIALIZER,
                                   .file = {-1, -1, options->salvage}};
    bool made = make_folder(path, mode, error);
    if (made && open_folder(store, error) && open_files(store, mode, error)) {
        *backend = &store->backend;
        return true;
    }
    if (made && mode == STORE_CREATE_NEW)
        destroy(&store->backend, KEEP_FIRST(false, error));
    close_store(&store->backend);
    return false;
}
