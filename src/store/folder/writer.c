/* A commit rewrites every page that it touches, so new mappings should reach the tree in few,
 * large, sorted batches. They gather in a hash table, and one table is committed while the next
 * fills: by a caller who waits for it, or else by a thread of the writer's own.
 *
 * The write lock is held from the first gathered mapping until the last is committed. Nobody else
 * can add a key in that time, so a key that is neither in the tree nor in the two tables is new,
 * and its candidate has won. The win is provisional only in that a crash could still lose it.
 *
 * A table is committed when it is full, when a caller syncs, when claims stop coming, or when
 * another process asks for the lock. So a run that waits for input or output holds up no other. */
#include "store/folder/writer.h"

#include "base/clock.h"
#include "base/threads.h"
#include "store/folder/pending.h"
#include "store/folder/transaction.h"
#include "store/folder/write_lock.h"

#include <errno.h>
#include <stdlib.h>

#define IDLE_SECONDS 0.25
#define TURN_SECONDS 0.05 /* the least that a busy holder keeps the lock */
#define LOOK_SECONDS 0.01
#define BOTH_TABLES_HEAP_MAX (PENDING_HEAP_MAX + 12 * MIB)

enum lock_state {
    LOCK_RELEASED,
    LOCK_AWAITED,
    LOCK_HELD,
    LOCK_YIELDING /* someone else is waiting, so claims wait for the next turn */
};

struct writer {
    const struct file *file;
    int denial;
    struct finder *finder;
    const struct runtime *runtime;
    uuid_source *uuid_source;
    pthread_t thread;

    struct monitor monitor; /* guards the rest; callers wait here */
    pthread_cond_t work;    /* and the thread here */
    bool started, asleep, quitting;
    _Atomic enum lock_state lock_state;
    double acquired_at, claimed_at;
    struct root root; /* with the two tables, it shows every mapping while the lock is held */
    struct pending tables[2], *gathering, *committing;
    size_t claiming; /* callers who are at the tables, without the monitor */
    bool pausing;    /* no more may join them, since the tables are about to change */
    bool in_commit;
    uint64_t gathered, taken, wanted, durable; /* running counts of those callers */
    size_t syncing;                            /* callers in writer_sync() */
    bool crowded;                              /* the last commit had several */
    rekey_error failure;
};

static bool is_holding(const struct writer *writer) {
    return writer->lock_state >= LOCK_HELD;
}

/* Gives the newest root with it. */
static bool take_lock(struct writer *writer, double deadline, struct root *root,
                      rekey_error *error) {
    errno = writer->denial;
    if (writer->denial)
        return FAIL_ERRNO(error, "cannot write " MAPPINGS_FILE);
    if (!write_lock_acquire(writer->file->descriptor, deadline, writer->runtime->stop, error))
        return false;
    if (finder_refresh(writer->finder, root, error) &&
        file_ensure_witness(writer->file, root, error))
        return true;
    write_lock_release(writer->file->descriptor);
    return false;
}

/* ---- Committing ---- */

static bool may_commit(const struct writer *writer) {
    return is_holding(writer) && !writer->in_commit;
}

static bool has_gathered(const struct writer *writer) {
    return writer->gathered > writer->taken;
}

/* The tables are then the caller's until it lets the monitor go. */
static void pause_claims(struct writer *writer) {
    writer->pausing = true;
    while (writer->claiming)
        monitor_wait(&writer->monitor);
    writer->pausing = false;
    monitor_wake_all(&writer->monitor);
}

static void commit_gathered(struct writer *writer) {
    writer->in_commit = true;
    pause_claims(writer);
    struct pending *table = writer->gathering;
    writer->gathering = writer->committing;
    writer->committing = table;
    writer->taken = writer->gathered;
    struct root root = writer->root;
    monitor_unlock(&writer->monitor);

    rekey_error error;
    bool ok = pending_commit(table, writer->file, &root, writer->runtime->stop, &error);
    finder_advance(writer->finder, &root);

    monitor_lock(&writer->monitor);
    pause_claims(writer);
    pending_clear(table);
    writer->root = root;
    writer->in_commit = false;
    writer->crowded = writer->syncing > 1;
    if (ok) {
        writer->durable = writer->taken;
    } else {
        writer->failure = error;
        writer->taken = writer->gathered;
        pending_clear(writer->gathering);
    }
}

/* Whether the holder of the lock has something to do at once. */
static bool is_urgent(const struct writer *writer) {
    return writer->wanted > writer->durable || writer->gathering->full ||
           writer->lock_state == LOCK_YIELDING || !has_gathered(writer);
}

/* Commits if that is due, and lets the lock go once nothing is left. */
static void use_lock(struct writer *writer) {
    double now = clock_now();
    if (now - writer->acquired_at >= TURN_SECONDS && write_lock_is_wanted(writer->file->descriptor))
        writer->lock_state = LOCK_YIELDING;
    if (has_gathered(writer) && (is_urgent(writer) || now - writer->claimed_at >= IDLE_SECONDS))
        commit_gathered(writer);
    if (!has_gathered(writer)) {
        write_lock_release(writer->file->descriptor);
        writer->lock_state = LOCK_RELEASED;
        monitor_wake_all(&writer->monitor);
    }
}

/* It keeps looking for a while after the lock has gone, which spares the next claim waking it. */
static void *commit_in_background(void *context) {
    struct writer *writer = context;
    monitor_lock(&writer->monitor);
    while (!writer->quitting) {
        double now = clock_now();
        struct timespec until = clock_timespec(now + LOOK_SECONDS);
        writer->asleep = !is_holding(writer) && now - writer->acquired_at >= IDLE_SECONDS;
        if (writer->asleep)
            pthread_cond_wait(&writer->work, &writer->monitor.mutex);
        else if (!(may_commit(writer) && is_urgent(writer)))
            pthread_cond_clockwait(&writer->work, &writer->monitor.mutex, CLOCK_MONOTONIC, &until);
        if (may_commit(writer) && !writer->quitting)
            use_lock(writer);
    }
    monitor_unlock(&writer->monitor);
    return NULL;
}

/* ---- Callers ---- */

static bool acquire(struct writer *writer, double deadline, rekey_error *error) {
    if (!writer->started && !thread_start(&writer->thread, commit_in_background, writer, error))
        return false;
    writer->started = true;
    writer->lock_state = LOCK_AWAITED;
    monitor_unlock(&writer->monitor);

    struct root root = {0};
    bool ok = take_lock(writer, deadline, &root, error);

    monitor_lock(&writer->monitor);
    writer->lock_state = ok ? LOCK_HELD : LOCK_RELEASED;
    writer->acquired_at = clock_now();
    writer->root = root;
    monitor_wake_all(&writer->monitor);
    if (writer->asleep)
        pthread_cond_signal(&writer->work);
    return ok;
}

static bool is_healthy(const struct writer *writer, rekey_error *error) {
    return error_check_kept(&writer->failure, error) && stop_check(writer->runtime->stop, error);
}

static bool has_room(const struct writer *writer) {
    size_t committing = writer->committing->heap_bytes;
    return !writer->pausing && !writer->gathering->full &&
           (!committing || committing + writer->gathering->heap_bytes < BOTH_TABLES_HEAP_MAX);
}

static bool wait_for_room(struct writer *writer, rekey_error *error) {
    double deadline = write_lock_deadline(writer->runtime);
    while (is_healthy(writer, error)) {
        if (writer->lock_state == LOCK_RELEASED)
            return acquire(writer, deadline, error);
        if (writer->lock_state == LOCK_HELD && has_room(writer))
            return true;
        bool committing = is_holding(writer); /* which is progress, unlike a wait for the lock */
        monitor_wait_for(&writer->monitor, STOP_POLL_SECONDS);
        if (committing)
            deadline = write_lock_deadline(writer->runtime);
    }
    return false;
}

/* Lets the monitor go meanwhile. The tree has been searched up to `commit`. */
static bool gather(struct writer *writer, uint64_t commit, struct mapping *mappings, size_t count,
                   rekey_error *error) {
    struct root root = writer->root;
    writer->claiming++;
    writer->gathered++;
    writer->claimed_at = clock_now();
    monitor_unlock(&writer->monitor);

    bool ok = (commit >= root.commit ||
               finder_find(writer->finder, mappings, count, false, &commit, error)) &&
              pending_claim(writer->gathering, writer->committing, &root, mappings, count, error);

    monitor_lock(&writer->monitor);
    if (!--writer->claiming && writer->pausing)
        monitor_wake_all(&writer->monitor);
    return ok;
}

static bool claim_some(struct writer *writer, uint64_t settings_revision, struct mapping *mappings,
                       size_t count, rekey_error *error) {
    /* Known IDs must not have to wait for a lock that another holds. */
    uint64_t commit;
    if (!finder_find(writer->finder, mappings, count, !is_holding(writer), &commit, error))
        return false;
    if (mappings_all_settled(mappings, count))
        return true;
    for (size_t i = 0; i < count; i++)
        mappings[i].provisional |= !mapping_settled(&mappings[i]);
    if (!mappings_propose(mappings, count, writer->uuid_source, error))
        return false;

    monitor_lock(&writer->monitor);
    bool ok = wait_for_room(writer, error) && (writer->root.revision != settings_revision ||
                                               gather(writer, commit, mappings, count, error));
    if (may_commit(writer) && is_urgent(writer))
        pthread_cond_signal(&writer->work);
    monitor_unlock(&writer->monitor);
    return ok;
}

bool writer_claim(struct writer *writer, uint64_t settings_revision, struct mapping *mappings,
                  size_t count, rekey_error *error) {
    for (size_t done = 0; done < count; done += PENDING_CLAIMS_MAX)
        if (!claim_some(writer, settings_revision, mappings + done,
                        size_min(count - done, PENDING_CLAIMS_MAX), error))
            return false;
    return true;
}

bool writer_claim_settings(struct writer *writer, uint64_t revision, struct slice text,
                           rekey_error *error) {
    struct transaction transaction = {.file = writer->file};
    if (!take_lock(writer, write_lock_deadline(writer->runtime), &transaction.root, error))
        return false;
    bool ok = transaction.root.revision >= revision ||
              (transaction_set_settings(&transaction, revision, text, error) &&
               transaction_commit(&transaction, error));
    write_lock_release(writer->file->descriptor);
    transaction_free(&transaction);
    return ok;
}

/* A lone caller saves time by committing for itself. In a crowd, the thread's delay lets more of
 * them share the commit. */
bool writer_sync(struct writer *writer, rekey_error *error) {
    monitor_lock(&writer->monitor);
    uint64_t wanted = writer->wanted = writer->gathered;
    bool ok = true;
    writer->syncing++;
    while (writer->durable < wanted && (ok = is_healthy(writer, error))) {
        if (may_commit(writer) && !writer->crowded) {
            use_lock(writer);
            continue;
        }
        if (may_commit(writer))
            pthread_cond_signal(&writer->work);
        monitor_wait_for(&writer->monitor, STOP_POLL_SECONDS);
    }
    writer->syncing--;
    monitor_unlock(&writer->monitor);
    return ok;
}

bool writer_create(const struct file *file, int denial, struct finder *finder,
                   const struct store_options *options, struct writer **created,
                   rekey_error *error) {
    struct writer *writer = *created = malloc(sizeof *writer);
    if (!writer)
        return FAIL_MEMORY(error);
    *writer = (struct writer){.file = file,
                              .denial = denial,
                              .finder = finder,
                              .runtime = &options->runtime,
                              .uuid_source = options->uuid_source,
                              .monitor = MONITOR_INIT,
                              .work = PTHREAD_COND_INITIALIZER,
                              .gathering = &writer->tables[0],
                              .committing = &writer->tables[1]};
    pending_init(writer->gathering, file->folder);
    pending_init(writer->committing, file->folder);
    return true;
}

void writer_free(struct writer *writer) {
    if (!writer)
        return;
    if (writer->started) {
        monitor_lock(&writer->monitor);
        writer->quitting = true;
        pthread_cond_signal(&writer->work);
        monitor_unlock(&writer->monitor);
        pthread_join(writer->thread, NULL);
    }
    if (is_holding(writer))
        write_lock_release(writer->file->descriptor);
    pending_clear(writer->gathering);
    free(writer);
}
