#include "cli/process.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

static struct stop signalled; /* a handler can reach nothing but a global */

static void raise_stop(int number) {
    signalled.signal = number;
}

/* A closed standard descriptor would go to the next file opened, and a message could then be
 * written into the store. Each is opened the wrong way round, so that using it still fails. */
static void occupy_standard_descriptors(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

const struct stop *process_prepare(void) {
    occupy_standard_descriptors();
    /* With an arena for each thread and a moving threshold, freed memory would pile up. */
    mallopt(M_ARENA_MAX, 2);
    mallopt(M_MMAP_THRESHOLD, 2 * MIB);
    mallopt(M_TRIM_THRESHOLD, 8 * MIB);

    /* A closed pipe and a file-size limit become ordinary write errors. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct sigaction stopping = {.sa_handler = raise_stop, .sa_flags = SA_RESTART}, hangup;
    sigaction(SIGINT, &stopping, NULL);
    sigaction(SIGTERM, &stopping, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaction(SIGHUP, &stopping, NULL);
    return &signalled;
}

void process_die_if_stopped(void) {
    int number = signalled.signal;
    if (!number)
        return;
    signal(number, SIG_DFL);
    raise(number);
}
