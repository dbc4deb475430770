/* Injects a fault from outside the program, through LD_PRELOAD, which also reaches the calls that
 * jansson makes. tests/support/faults.py drives it with three variables:
 *
 *     FAULT       "SORTS N EFFECT", such as "write,sync 3 fail": strikes the Nth such call
 *     FAULT_ONLY  count only the calls on a path that holds this text
 *     FAULT_LOG   a file to which calls are added as "SORT PATH", and the fault as "struck"
 *
 * The sorts are alloc, thread, random, write, sync and rename. The effects are fail, kill and stop;
 * and for that call and all later ones, last (fail), step (stop) and drag (be slow). */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <openssl/rand.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))
#define CALLER __builtin_return_address(0)

static struct {
    char sorts[64], effect[8];
    long number;
    const char *only;
    int log;
    atomic_long seen;
} fault = {.log = -1};

struct path {
    char text[PATH_MAX];
};

__attribute__((constructor)) static void read_fault(void) {
    const char *log = getenv("FAULT_LOG"), *plan = getenv("FAULT");
    char number[16];
    fault.only = getenv("FAULT_ONLY");
    if (!log || !plan || sscanf(plan, "%63s %15s %7s", fault.sorts, number, fault.effect) != 3)
        abort();
    fault.number = strtol(number, NULL, 10);
    fault.log = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

static void note(const char *sort, const char *path) {
    int before = errno;
    char line[2 * PATH_MAX + 16];
    syscall(SYS_write, fault.log, line, snprintf(line, sizeof line, "%s %s\n", sort, path));
    errno = before;
}

static bool effect_is(const char *name) {
    return strcmp(fault.effect, name) == 0;
}

/* Counts a call, and says whether it must fail; errno is then `code`. */
static bool strikes(const char *sort, const char *path, int code) {
    if (fault.log < 0 || !strstr(fault.sorts, sort) || (fault.only && !strstr(path, fault.only)))
        return false;
    long number = ++fault.seen;
    if (number == fault.number)
        note("struck", path);
    if (number == fault.number && (effect_is("kill") || effect_is("stop")))
        raise(effect_is("kill") ? SIGKILL : SIGSTOP);
    if (number >= fault.number && effect_is("step"))
        raise(SIGSTOP);
    if (number >= fault.number && effect_is("drag"))
        usleep(50000);
    if (number == fault.number ? !effect_is("fail") && !effect_is("last")
                               : number < fault.number || !effect_is("last"))
        return false;
    errno = code;
    return true;
}

static struct path path_of(int descriptor) {
    char link[32];
    struct path path = {{0}};
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (readlink(link, path.text, sizeof path.text - 1) < 0)
        path.text[0] = '\0';
    return path;
}

/* OpenSSL makes thousands as it starts, and is failed as a whole instead, by the sort "random".
 * libc makes some for the sanitizers, which cannot do without. */
static bool allocation_fails(void *caller) {
    struct dl_find_object found;
    if (fault.log < 0 || _dl_find_object(caller, &found) != 0)
        return false;
    const char *library = found.dlfo_link_map->l_name;
    return !strstr(library, "/libcrypto.") && !strstr(library, "/libc.") &&
           strikes("alloc", *library ? library : "rekey", ENOMEM);
}

static bool write_fails(int descriptor) {
    if (fault.log < 0)
        return false;
    struct path path = path_of(descriptor);
    note("write", path.text);
    return strikes("write", path.text, ENOSPC);
}

/* Noted when it has finished, whereas a write or a rename is noted as it starts. */
static int sync_with(int (*next)(int), int descriptor) {
    struct path path = path_of(descriptor);
    int result = strikes("sync", path.text, EIO) ? -1 : next(descriptor);
    if (result == 0)
        note("sync", path.text);
    return result;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
#pragma GCC visibility push(default)

void *malloc(size_t size) {
    return allocation_fails(CALLER) ? NULL : NEXT(malloc)(size);
}

void *calloc(size_t count, size_t size) {
    return allocation_fails(CALLER) ? NULL : NEXT(calloc)(count, size);
}

void *realloc(void *old, size_t size) {
    return allocation_fails(CALLER) ? NULL : NEXT(realloc)(old, size);
}

void *aligned_alloc(size_t alignment, size_t size) {
    return allocation_fails(CALLER) ? NULL : NEXT(aligned_alloc)(alignment, size);
}

char *strdup(const char *text) {
    return allocation_fails(CALLER) ? NULL : NEXT(strdup)(text);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *context) {
    return strikes("thread", "", EAGAIN) ? EAGAIN
                                         : NEXT(pthread_create)(thread, attributes, run, context);
}

int RAND_bytes(unsigned char *bytes, int size) {
    return strikes("random", "", EIO) ? 0 : NEXT(RAND_bytes)(bytes, size);
}

ssize_t getrandom(void *bytes, size_t size, unsigned flags) {
    return strikes("random", "", EIO) ? -1 : NEXT(getrandom)(bytes, size, flags);
}

ssize_t write(int descriptor, const void *bytes, size_t size) {
    return write_fails(descriptor) ? -1 : NEXT(write)(descriptor, bytes, size);
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t size, off64_t offset) {
    return write_fails(descriptor) ? -1 : NEXT(pwrite64)(descriptor, bytes, size, offset);
}

int fsync(int descriptor) {
    return sync_with(NEXT(fsync), descriptor);
}

int fdatasync(int descriptor) {
    return sync_with(NEXT(fdatasync), descriptor);
}

int rename(const char *from, const char *to) {
    note("rename", to);
    return strikes("rename", to, EIO) ? -1 : NEXT(rename)(from, to);
}

int renameat(int from_folder, const char *from, int folder, const char *to) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", path_of(folder).text, to);
    note("rename", path);
    return strikes("rename", path, EIO) ? -1 : NEXT(renameat)(from_folder, from, folder, to);
}

#pragma GCC visibility pop
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
