#include "store/folder/database.h"

#include "base/files.h"
#include "store/folder/tally.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    READER_SEATS = 32,
    WRITER_SEAT = READER_SEATS,
    READERS_FILE_BYTES = 256 * KIB /* room for about 4,000, in all processes */
};

/* A transaction needs a seat. Seats keep their read transactions for reuse, bound this process's
 * share of LMDB's reader table, and let one thread exclude all others while it moves the map. */
struct seat {
    alignas(64) pthread_mutex_t taken;
    MDB_txn *transaction;
    MDB_cursor *cursor;
    bool writes;
};

struct database {
    struct seat seats[READER_SEATS + 1];
    MDB_env *environment;
    MDB_dbi table;
    int tally;
    int lost_map; /* why moving the map failed, which leaves the environment unusable */

    struct stat folder;
    pid_t process;
    size_t users;
    struct database *next;
};

/* Opening an environment twice in a process breaks its locks, so handles on one folder must share.
 * Independent callers of the library can meet nowhere but in a global. */
static struct {
    pthread_mutex_t mutex;
    struct database *first;
} open_databases = {PTHREAD_MUTEX_INITIALIZER, NULL};

/* A signal handler can reach nothing but a global. */
static _Thread_local volatile bool touching_pages;

bool database_is_touching_pages(void) {
    return touching_pages;
}

bool database_check(int code, rekey_error *error) {
    switch (code) {
    case MDB_SUCCESS:
        return true;
    case MDB_INVALID:
    case MDB_CORRUPTED:
    case MDB_PAGE_NOTFOUND:
    case MDB_VERSION_MISMATCH:
    case MDB_CURSOR_FULL:
    case MDB_PAGE_FULL:
    case MDB_INCOMPATIBLE:
    case MDB_BAD_TXN:
        return FAIL_DAMAGED(error, mdb_strerror(code));
    case EIO: /* also how LMDB reports a short write */
        return FAIL(error, "%s (is the disk full?)", mdb_strerror(code));
    default:
        return FAIL(error, "%s", mdb_strerror(code));
    }
}

static size_t bytes_in_use(MDB_env *environment) {
    MDB_envinfo info;
    MDB_stat status;
    mdb_env_info(environment, &info);
    mdb_env_stat(environment, &status);
    return (info.me_last_pgno + 1) * status.ms_psize;
}

static size_t map_size_for(size_t used) {
    return (used + used / 2 + 2 * TRANSACTION_GROWTH_MAX) / MIB * MIB;
}

static bool map_is_too_small(MDB_env *environment) {
    MDB_envinfo info;
    mdb_env_info(environment, &info);
    return bytes_in_use(environment) + TRANSACTION_GROWTH_MAX > info.me_mapsize;
}

static void grow_map(struct database *database) {
    for (size_t i = 0; i < COUNT_OF(database->seats); i++)
        pthread_mutex_lock(&database->seats[i].taken);
    MDB_env *environment = database->environment;
    if (!database->lost_map && map_is_too_small(environment))
        database->lost_map =
            mdb_env_set_mapsize(environment, map_size_for(bytes_in_use(environment)));
    for (size_t i = 0; i < COUNT_OF(database->seats); i++)
        pthread_mutex_unlock(&database->seats[i].taken);
}

static int begin_reading(struct database *database, struct seat *seat) {
    int code = seat->transaction
                   ? mdb_txn_renew(seat->transaction)
                   : mdb_txn_begin(database->environment, NULL, MDB_RDONLY, &seat->transaction);
    if (code)
        return code;
    code = seat->cursor ? mdb_cursor_renew(seat->transaction, seat->cursor)
                        : mdb_cursor_open(seat->transaction, database->table, &seat->cursor);
    if (code)
        mdb_txn_reset(seat->transaction);
    return code;
}

static int begin_writing(struct database *database, struct seat *seat) {
    if (map_is_too_small(database->environment))
        return MDB_MAP_RESIZED;
    /* A reader that was killed would pin its snapshot, and the file would grow. */
    int code = mdb_reader_check(database->environment, NULL);
    if (code || (code = mdb_txn_begin(database->environment, NULL, 0, &seat->transaction)))
        return code;
    code = mdb_cursor_open(seat->transaction, database->table, &seat->cursor);
    if (code)
        mdb_txn_abort(seat->transaction);
    return code;
}

static struct seat *take_seat(struct database *database, bool writes) {
    size_t nearest = writes ? WRITER_SEAT : (size_t)sched_getcpu() % READER_SEATS;
    for (size_t i = 0; !writes && i < READER_SEATS; i++) {
        struct seat *seat = &database->seats[(nearest + i) % READER_SEATS];
        if (pthread_mutex_trylock(&seat->taken) == 0)
            return seat;
    }
    pthread_mutex_lock(&database->seats[nearest].taken);
    return &database->seats[nearest];
}

static bool begin(struct database *database, bool writes, struct transaction *transaction,
                  rekey_error *error) {
    for (;;) {
        struct seat *seat = take_seat(database, writes);
        int code = database->lost_map;
        if (!code)
            code = writes ? begin_writing(database, seat) : begin_reading(database, seat);
        if (!code) {
            *transaction = (struct transaction){
                seat->cursor, mdb_txn_id(seat->transaction) - writes, database, seat};
            touching_pages = true;
            return true;
        }
        pthread_mutex_unlock(&seat->taken);
        if (code != MDB_MAP_RESIZED && !database_check(code, error))
            return false;
        grow_map(database);
    }
}

bool database_read(struct database *database, struct transaction *transaction, rekey_error *error) {
    return begin(database, false, transaction, error);
}

bool database_write(struct database *database, struct transaction *transaction,
                    rekey_error *error) {
    return begin(database, true, transaction, error);
}

/* LMDB does not write a last page that it has freed again. A copy of the data file, which comes
 * without the tally, would then look cut short. */
static bool fill_out_file(MDB_env *environment) {
    int descriptor;
    struct stat status;
    off_t used = (off_t)bytes_in_use(environment);
    mdb_env_get_fd(environment, &descriptor);
    return fstat(descriptor, &status) == 0 &&
           (status.st_size >= used || (ftruncate(descriptor, used) == 0 && !fsync(descriptor)));
}

static int note_commit(struct database *database) {
    MDB_stat status;
    mdb_env_stat(database->environment, &status);
    struct tally tally = {status.ms_entries, bytes_in_use(database->environment)};
    bool ok = fill_out_file(database->environment) && tally_write(database->tally, tally);
    return ok ? MDB_SUCCESS : errno;
}

static void leave_seat(struct transaction *transaction) {
    touching_pages = false;
    pthread_mutex_unlock(&transaction->seat->taken);
}

bool transaction_commit(struct transaction *transaction, rekey_error *error) {
    int code = mdb_txn_commit(transaction->seat->transaction);
    if (!code)
        code = note_commit(transaction->database);
    leave_seat(transaction);
    return database_check(code, error);
}

void transaction_end(struct transaction *transaction) {
    struct seat *seat = transaction->seat;
    (seat->writes ? mdb_txn_abort : mdb_txn_reset)(seat->transaction);
    leave_seat(transaction);
}

bool database_count_records(struct database *database, uint64_t *count, rekey_error *error) {
    struct transaction transaction;
    if (!database_read(database, &transaction, error))
        return false;
    MDB_stat status = {0};
    int code = mdb_stat(transaction.seat->transaction, database->table, &status);
    transaction_end(&transaction);
    *count = status.ms_entries;
    return database_check(code, error);
}

/* LMDB maps this file and leaves it sparse, which on a full disk would be a crash. It takes as many
 * readers as the file has room for. */
static bool reserve_readers_file(const char *folder, rekey_error *error) {
    struct path path;
    if (!path_format(&path, error, "%s/" READERS_FILE, folder))
        return false;
    int descriptor = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return FAIL_ERRNO(error, "cannot open " READERS_FILE);
    int code = posix_fallocate(descriptor, 0, READERS_FILE_BYTES);
    close(descriptor);
    return database_check(code, error);
}

static int open_environment(struct database *database, const char *folder, size_t file_size) {
    int code;
    if ((code = mdb_env_create(&database->environment)) ||
        (code = mdb_env_set_mapsize(database->environment, map_size_for(file_size))) ||
        (code = mdb_env_open(database->environment, folder, MDB_NOTLS, 0600)) ||
        (code = mdb_reader_check(database->environment, NULL)))
        return code;
    MDB_txn *transaction;
    if ((code = mdb_txn_begin(database->environment, NULL, MDB_RDONLY, &transaction)))
        return code;
    code = mdb_dbi_open(transaction, NULL, 0, &database->table);
    mdb_txn_abort(transaction);
    return code;
}

static size_t size_of_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? (size_t)status.st_size : 0;
}

/* Another process may be adding to the store, so what is expected is read before what is there. */
static bool check_nothing_lost(struct database *database, const char *data, rekey_error *error) {
    struct tally tally = tally_read(database->tally);
    /* The tally is the lower if a commit was killed before it filled out the file. */
    size_t bytes =
        size_min(bytes_in_use(database->environment), tally.bytes ? tally.bytes : SIZE_MAX);
    uint64_t records;
    if (!database_count_records(database, &records, error))
        return false;
    if (records < tally.records)
        return FAIL(error,
                    "it is damaged (" DATA_FILE " holds fewer mappings than it once did); restore "
                    "it from a backup. To accept an older copy, remove the file " TALLY_FILE);
    /* Reading a mapped page past the end of the file would be a crash. */
    return bytes <= size_of_file(data) || FAIL_DAMAGED(error, DATA_FILE " is cut short");
}

static bool load(struct database *database, const char *folder, rekey_error *error) {
    struct path data;
    if (!path_format(&data, error, "%s/" DATA_FILE, folder) ||
        !reserve_readers_file(folder, error) || !tally_open(folder, &database->tally, error))
        return false;
    touching_pages = true;
    int code = open_environment(database, folder, size_of_file(data.text));
    touching_pages = false;
    return database_check(code, error) && check_nothing_lost(database, data.text, error);
}

static void unload(struct database *database) {
    for (size_t i = 0; i < READER_SEATS; i++) {
        mdb_cursor_close(database->seats[i].cursor);
        mdb_txn_abort(database->seats[i].transaction);
    }
    mdb_env_close(database->environment);
    if (database->tally >= 0)
        close(database->tally);
    free(database);
}

static struct database *find_or_load(const char *folder, rekey_error *error) {
    struct stat status;
    if (stat(folder, &status) != 0) {
        error_set_errno(error, "cannot open it");
        return NULL;
    }
    for (struct database *open = open_databases.first; open; open = open->next)
        if (same_file(&open->folder, &status) && open->process == getpid())
            return open;

    struct database *database = aligned_alloc(alignof(struct database), sizeof *database);
    if (!database) {
        error_set(error, REKEY_FAILED, "out of memory");
        return NULL;
    }
    *database = (struct database){
        .tally = -1, .folder = status, .process = getpid(), .next = open_databases.first};
    for (size_t i = 0; i < COUNT_OF(database->seats); i++)
        database->seats[i] =
            (struct seat){.taken = PTHREAD_MUTEX_INITIALIZER, .writes = i == WRITER_SEAT};
    if (!load(database, folder, error)) {
        unload(database);
        return NULL;
    }
    return open_databases.first = database;
}

bool database_open(const char *folder, struct database **database, rekey_error *error) {
    pthread_mutex_lock(&open_databases.mutex);
    *database = find_or_load(folder, error);
    if (*database)
        (*database)->users++;
    pthread_mutex_unlock(&open_databases.mutex);
    return *database;
}

void database_close(struct database *database) {
    if (!database)
        return;
    pthread_mutex_lock(&open_databases.mutex);
    if (--database->users == 0) {
        struct database **link = &open_databases.first;
        while (*link != database)
            link = &(*link)->next;
        *link = database->next;
        unload(database);
    }
    pthread_mutex_unlock(&open_databases.mutex);
}
