/* A commit rewrites every page that it touches, so new mappings should reach LMDB in few, large,
 * sorted batches. They gather in a hash table, and a thread of the writer's own commits one table
 * while the next fills.
 *
 * The write lock is held from the first gathered mapping until the last is committed. Nobody else
 * can add a key in that time, so a key that is neither in LMDB nor in the two tables is new, and
 * its candidate has won. The win is provisional only in that a crash could still lose it.
 *
 * A table is committed when it is full, when a caller syncs, when claims stop coming, or when
 * another process asks for the lock. So a run that waits for input or output holds up no other. */
#include "store/folder/writer.h"

#include "base/clock.h"
#include "base/threads.h"
#include "store/folder/pending.h"
#include "store/folder/records.h"
#include "store/folder/write_lock.h"

#include <stdlib.h>

#define IDLE_SECONDS 0.25
#define TURN_SECONDS 0.05 /* the least that a busy holder keeps the lock */
#define LOOK_SECONDS 0.01

enum tenure {
    TENURE_NONE,
    TENURE_ACQUIRING,
    TENURE_OPEN,
    TENURE_CLOSING /* someone else is waiting, so claims wait for the next turn */
};

struct writer {
    struct finder *finder;
    const struct store_options *options;
    int folder;
    struct write_lock lock;
    pthread_t thread;

    struct monitor monitor; /* guards the rest; callers wait here */
    pthread_cond_t work;    /* and the thread here */
    bool started, quitting;
    enum tenure tenure;
    double acquired_at, claimed_at;
    uint64_t settings_revision;
    struct pending gathering, committing;
    bool scattered;                     /* a commit has cost far more than it added */
    uint64_t oldest_snapshot;           /* the oldest that, with the tables, shows every mapping */
    uint64_t gathered, wanted, durable; /* running counts of mappings */
    rekey_error failure;
};

static bool is_holding(const struct writer *writer) {
    return writer->tenure >= TENURE_OPEN;
}

static void commit_gathered(struct writer *writer) {
    writer->committing = writer->gathering;
    writer->gathering = (struct pending){0};
    uint64_t gathered = writer->gathered;
    monitor_wake_all(&writer->monitor);
    monitor_unlock(&writer->monitor);

    rekey_error error;
    struct commit_outcome outcome;
    bool ok = pending_commit(&writer->committing, writer->finder->database,
                             writer->options->runtime.stop, &outcome, &error);

    monitor_lock(&writer->monitor);
    pending_free(&writer->committing);
    if (ok) {
        writer->durable = gathered;
        writer->oldest_snapshot = outcome.snapshot;
        writer->scattered |= outcome.scattered;
    } else {
        writer->failure = error;
        pending_free(&writer->gathering);
    }
    monitor_wake_all(&writer->monitor);
}

static void tend_tenure(struct writer *writer) {
    double now = clock_now();
    if (now - writer->acquired_at >= TURN_SECONDS && write_lock_is_wanted(&writer->lock))
        writer->tenure = TENURE_CLOSING;

    if (!writer->gathering.table.count) {
        write_lock_release(&writer->lock);
        writer->tenure = TENURE_NONE;
        monitor_wake_all(&writer->monitor);
    } else if (writer->tenure == TENURE_CLOSING || writer->wanted > writer->durable ||
               writer->gathering.full || now - writer->claimed_at >= IDLE_SECONDS) {
        commit_gathered(writer);
    } else {
        struct timespec until = clock_timespec(now + LOOK_SECONDS);
        pthread_cond_clockwait(&writer->work, &writer->monitor.mutex, CLOCK_MONOTONIC, &until);
    }
}

static void *commit_in_background(void *context) {
    struct writer *writer = context;
    monitor_lock(&writer->monitor);
    while (!writer->quitting) {
        if (is_holding(writer))
            tend_tenure(writer);
        else
            pthread_cond_wait(&writer->work, &writer->monitor.mutex);
    }
    monitor_unlock(&writer->monitor);
    return NULL;
}

/* By a write transaction: if the last holder was killed in mid-commit, only that brings LMDB's
 * readers up to date. */
static bool read_state(struct writer *writer, uint64_t *snapshot, uint64_t *revision,
                       rekey_error *error) {
    struct transaction transaction;
    if (!database_write(writer->finder->database, &transaction, error))
        return false;
    *snapshot = transaction.snapshot;
    bool ok = records_read_settings(&transaction, revision, NULL, error);
    transaction_end(&transaction);
    return ok;
}

static bool acquire(struct writer *writer, double deadline, rekey_error *error) {
    if (!writer->started && !thread_start(&writer->thread, commit_in_background, writer, error))
        return false;
    writer->started = true;
    writer->tenure = TENURE_ACQUIRING;
    monitor_unlock(&writer->monitor);

    uint64_t snapshot = 0, revision = 0;
    bool ok = write_lock_acquire(&writer->lock, deadline, writer->options->runtime.stop, error) &&
              read_state(writer, &snapshot, &revision, error);
    if (!ok)
        write_lock_release(&writer->lock);

    monitor_lock(&writer->monitor);
    writer->tenure = ok ? TENURE_OPEN : TENURE_NONE;
    writer->acquired_at = clock_now();
    writer->oldest_snapshot = snapshot;
    writer->settings_revision = revision;
    monitor_wake_all(&writer->monitor);
    pthread_cond_signal(&writer->work);
    return ok;
}

static bool is_healthy(const struct writer *writer, rekey_error *error) {
    return error_check_kept(&writer->failure, error) &&
           stop_check(writer->options->runtime.stop, error);
}

static bool wait_for_room(struct writer *writer, rekey_error *error) {
    double deadline = clock_now() + writer->options->runtime.limits.retry_seconds;
    while (is_healthy(writer, error)) {
        if (writer->tenure == TENURE_NONE)
            return acquire(writer, deadline, error);
        if (writer->tenure == TENURE_OPEN && !writer->gathering.full)
            return true;
        bool committing = is_holding(writer); /* which is progress, unlike a wait for the lock */
        monitor_wait_for(&writer->monitor, STOP_POLL_SECONDS);
        if (committing)
            deadline = clock_now() + writer->options->runtime.limits.retry_seconds;
    }
    return false;
}

static bool gather_one(struct writer *writer, struct hashed_key key, struct mapping *mapping,
                       rekey_error *error) {
    const struct uuid *earlier = key_table_find(&writer->gathering.table, key);
    if (!earlier)
        earlier = key_table_find(&writer->committing.table, key);
    if (earlier)
        mapping->uuid = *earlier;
    else if (!key_table_add(&writer->gathering.table, key, &mapping->uuid, error))
        return false;
    writer->gathered += !earlier;
    mapping->state = earlier ? MAPPING_FOUND : MAPPING_CREATED;
    mapping->provisional = true;
    return true;
}

static bool gather(struct writer *writer, struct mapping *mappings, size_t count,
                   rekey_error *error) {
    struct key_group group;
    for (struct mapping *next = mappings; key_group_fill(&group, &next, mappings + count);) {
        key_table_prefetch(&writer->gathering.table, &group);
        key_table_prefetch(&writer->committing.table, &group);
        for (size_t i = 0; i < group.size; i++)
            if (!gather_one(writer, group.keys[i], group.mappings[i], error))
                return false;
    }
    return true;
}

static bool claim_some(struct writer *writer, uint64_t settings_revision, struct mapping *mappings,
                       size_t count, rekey_error *error) {
    uint64_t snapshot;
    if (!finder_find(writer->finder, mappings, count, &snapshot, error))
        return false;
    if (mappings_all_settled(mappings, count))
        return true;
    if (!mappings_propose(mappings, count, error))
        return false;

    monitor_lock(&writer->monitor);
    bool ok = wait_for_room(writer, error);
    if (ok && writer->settings_revision == settings_revision) {
        /* A commit since the first look may hold some of the keys. */
        ok = (snapshot >= writer->oldest_snapshot ||
              finder_find(writer->finder, mappings, count, &snapshot, error)) &&
             gather(writer, mappings, count, error);
        pending_make_room(&writer->gathering, writer->folder, writer->scattered);
        writer->claimed_at = clock_now();
        if (writer->gathering.full)
            pthread_cond_signal(&writer->work);
    }
    monitor_unlock(&writer->monitor);
    return ok;
}

bool writer_claim(struct writer *writer, uint64_t settings_revision, struct mapping *mappings,
                  size_t count, rekey_error *error) {
    for (size_t done = 0; done < count; done += PENDING_ADDITIONS_MAX)
        if (!claim_some(writer, settings_revision, mappings + done,
                        size_min(count - done, PENDING_ADDITIONS_MAX), error))
            return false;
    return true;
}

bool writer_sync(struct writer *writer, rekey_error *error) {
    monitor_lock(&writer->monitor);
    uint64_t wanted = writer->wanted = writer->gathered;
    pthread_cond_signal(&writer->work);
    bool ok = true;
    while (writer->durable < wanted && (ok = is_healthy(writer, error)))
        monitor_wait_for(&writer->monitor, STOP_POLL_SECONDS);
    monitor_unlock(&writer->monitor);
    return ok;
}

bool writer_create(struct finder *finder, int folder, const struct store_options *options,
                   struct writer **created, rekey_error *error) {
    struct writer *writer = malloc(sizeof *writer);
    if (!writer)
        return FAIL_MEMORY(error);
    *writer = (struct writer){.finder = finder,
                              .options = options,
                              .folder = folder,
                              .monitor = MONITOR_INIT,
                              .work = PTHREAD_COND_INITIALIZER};
    if (!write_lock_open(&writer->lock, folder, error)) {
        free(writer);
        return false;
    }
    *created = writer;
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
    write_lock_close(&writer->lock);
    pending_free(&writer->gathering);
    free(writer);
}
