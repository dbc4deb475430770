/* Changes what the program finds around it, through LD_PRELOAD. Files in its folder drive this:
 *
 *     skipped     its size is the seconds by which time() and the monotonic clock are ahead
 *     resolving   while it exists every host name is 127.0.0.1, and otherwise none is known
 *
 * No name is ever looked up. */
#include <dlfcn.h>
#include <netdb.h>
#include <pthread.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static time_t skipped(clockid_t clock) {
    struct stat file;
    return clock == CLOCK_MONOTONIC && stat("skipped", &file) == 0 ? file.st_size : 0;
}

/* The C library's headers give these parameters reserved names. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)

int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = NEXT(clock_gettime)(clock, now);
    now->tv_sec += skipped(clock);
    return result;
}

time_t time(time_t *copy) {
    time_t now = NEXT(time)(NULL) + skipped(CLOCK_MONOTONIC);
    return copy ? *copy = now : now;
}

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *deadline) {
    struct timespec real = {deadline->tv_sec - skipped(clock), deadline->tv_nsec};
    return NEXT(pthread_cond_clockwait)(condition, mutex, clock, &real);
}

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found) {
    (void)name, (void)hints;
    struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    return access("resolving", F_OK) == 0 ? NEXT(getaddrinfo)("127.0.0.1", service, &numeric, found)
                                          : EAI_NONAME;
}

#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
