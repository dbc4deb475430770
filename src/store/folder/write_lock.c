#include "store/folder/write_lock.h"

#include "base/clock.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

/* Whoever is next holds the turnstile. That tells the holder to finish, and keeps it from taking
 * the lock straight back. */
enum {
    LOCK_BYTE,
    TURNSTILE_BYTE
};

bool write_lock_open(struct write_lock *lock, int folder, rekey_error *error) {
    lock->descriptor = openat(folder, WRITE_LOCK_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return lock->descriptor >= 0 || FAIL_ERRNO(error, "cannot open " WRITE_LOCK_FILE);
}

static bool wait_for_byte(struct write_lock *lock, off_t byte, double deadline,
                          const struct stop *stop, rekey_error *error) {
    double start = clock_now();
    while (!file_try_lock(lock->descriptor, F_WRLCK, byte)) {
        if (errno != EAGAIN && errno != EACCES)
            return FAIL_ERRNO(error, "cannot lock " WRITE_LOCK_FILE);
        if (clock_now() >= deadline)
            return FAIL_AS(error, REKEY_TRY_LATER,
                           "it stayed locked by another process (is one suspended?); try again, or "
                           "raise --retry-for");
        if (!stop_check(stop, error))
            return false;
        clock_sleep(fmin(1e-4 + (clock_now() - start) / 16, 0.01));
    }
    return true;
}

bool write_lock_acquire(struct write_lock *lock, double deadline, const struct stop *stop,
                        rekey_error *error) {
    bool ok = wait_for_byte(lock, TURNSTILE_BYTE, deadline, stop, error) &&
              wait_for_byte(lock, LOCK_BYTE, deadline, stop, error);
    file_try_lock(lock->descriptor, F_UNLCK, TURNSTILE_BYTE);
    return ok;
}

bool write_lock_is_wanted(const struct write_lock *lock) {
    return file_locked_by_other(lock->descriptor, TURNSTILE_BYTE);
}

void write_lock_release(struct write_lock *lock) {
    file_try_lock(lock->descriptor, F_UNLCK, LOCK_BYTE);
}

void write_lock_close(struct write_lock *lock) {
    if (lock->descriptor < 0)
        return;
    /* Not left to close(): a forked child may share the open file. */
    write_lock_release(lock);
    close(lock->descriptor);
    lock->descriptor = -1;
}
