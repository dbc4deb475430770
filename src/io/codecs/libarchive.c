#include "io/codecs/libarchive.h"

#include <dlfcn.h>
#include <pthread.h>

struct libarchive libarchive;
static rekey_error failure;

static void *check(void *found) {
    if (!found && !failure.status)
        error_set(&failure, REKEY_FAILED, "reading this archive needs libarchive (%s)", dlerror());
    return found;
}

static void load(void) {
    void *library = check(dlopen("libarchive.so.13", RTLD_LAZY));
    if (!library)
        return;
#define FIND(name) libarchive.name = check(dlsym(library, "archive_" #name));
    LIBARCHIVE_CALLS(FIND)
}

bool libarchive_load(rekey_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return error_check_kept(&failure, error);
}
