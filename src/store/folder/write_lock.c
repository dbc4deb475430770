#include "store/folder/write_lock.h"

#include "base/clock.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>

/* Whoever is next holds the turnstile. That tells the holder to finish, and keeps it from taking
 * the lock straight back. */
enum {
    LOCK_BYTE,
    TURNSTILE_BYTE
};

static bool wait_for_byte(int descriptor, off_t byte, double deadline, const struct stop *stop,
                          rekey_error *error) {
    double start = clock_now();
    while (!file_try_lock(descriptor, F_WRLCK, byte)) {
        if (errno != EAGAIN && errno != EACCES)
            return FAIL_ERRNO(error, "cannot lock it");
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

double write_lock_deadline(const struct runtime *runtime) {
    return clock_now() + runtime->limits.retry_seconds;
}

bool write_lock_acquire(int descriptor, double deadline, const struct stop *stop,
                        rekey_error *error) {
    bool ok = wait_for_byte(descriptor, TURNSTILE_BYTE, deadline, stop, error) &&
              wait_for_byte(descriptor, LOCK_BYTE, deadline, stop, error);
    file_try_lock(descriptor, F_UNLCK, TURNSTILE_BYTE);
    return ok;
}

bool write_lock_is_wanted(int descriptor) {
    return file_locked_by_other(descriptor, TURNSTILE_BYTE);
}

void write_lock_release(int descriptor) {
    file_try_lock(descriptor, F_UNLCK, LOCK_BYTE);
}
