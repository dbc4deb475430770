/* Keys from the profile's credential_process, which is run without a shell. */
#include "aws/credentials/source.h"

#include "base/clock.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <popt.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TIMEOUT_SECONDS = 60
};

/* Its streams go to files in memory, which cannot fill up and block it as pipes could. */
struct child {
    const char **words;
    int output;
    int errors;
    pid_t id;
    int status;
};

static bool spawn(struct child *child, rekey_error *error) {
    posix_spawn_file_actions_t streams;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&streams);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    /* Standard input may be the user's data, and nothing may prompt. */
    int refusal = ENOMEM;
    if (posix_spawn_file_actions_adddup2(&streams, child->output, STDOUT_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&streams, child->errors, STDERR_FILENO) == 0 &&
        posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0) == 0)
        refusal = posix_spawnp(&child->id, child->words[0], &streams, &attributes,
                               (char *const *)child->words, environ);
    posix_spawn_file_actions_destroy(&streams);
    posix_spawnattr_destroy(&attributes);
    errno = refusal;
    return !refusal || FAIL_ERRNO(error, "cannot run credential_process %s", child->words[0]);
}

static bool check_limits(const struct child *child, double deadline, rekey_error *error) {
    if (lseek(child->output, 0, SEEK_CUR) + lseek(child->errors, 0, SEEK_CUR) > (off_t)MIB)
        return FAIL(error, "credential_process %s printed more than 1 MiB", child->words[0]);
    return clock_now() < deadline ||
           FAIL(error, "credential_process %s did not finish in %d seconds", child->words[0],
                TIMEOUT_SECONDS);
}

/* In a program that ignores SIGCHLD the status is lost, and the output alone decides. */
static bool await(struct child *child, const struct stop *stop, rekey_error *error) {
    double deadline = clock_now() + TIMEOUT_SECONDS;
    while (waitpid(child->id, &child->status, WNOHANG) == 0) {
        if (!stop_check(stop, error) || !check_limits(child, deadline, error)) {
            kill(child->id, SIGKILL);
            waitpid(child->id, NULL, 0);
            return false;
        }
        clock_sleep(0.005);
    }
    return stop_check(stop, error);
}

static bool collect(const struct child *child, struct credentials *credentials,
                    rekey_error *error) {
    int stream = child->status ? child->errors : child->output;
    struct buffer text = {0};
    lseek(stream, 0, SEEK_SET);
    bool ok = file_read_small(stream, "the output of credential_process", &text, error);
    if (ok && child->status) {
        const char *message = buffer_string(&text);
        message += strspn(message, "\r\n");
        ok = FAIL(error, "credential_process %s failed%s%.*s", child->words[0],
                  *message ? ": " : "", (int)size_min(strcspn(message, "\r\n"), 300), message);
    }
    ok = ok && credentials_parse(buffer_slice(&text), "SessionToken", "credential_process",
                                 credentials, error);
    buffer_free(&text);
    return ok;
}

bool credentials_from_process(const struct credentials_source *source, struct fetch_terms terms,
                              struct credentials *credentials, rekey_error *error) {
    (void)terms;
    struct child child = {0};
    int count;
    if (poptParseArgvString(profile_value(&source->profile, "credential_process"), &count,
                            &child.words) != 0)
        return FAIL(error, "cannot split credential_process into words");
    child.output = memfd_create("output", MFD_CLOEXEC);
    child.errors = memfd_create("errors", MFD_CLOEXEC);
    bool ok = ((child.output >= 0 && child.errors >= 0) ||
               FAIL_ERRNO(error, "cannot run credential_process")) &&
              spawn(&child, error) && await(&child, source->settings->runtime.stop, error) &&
              collect(&child, credentials, error);
    if (child.output >= 0)
        close(child.output);
    if (child.errors >= 0)
        close(child.errors);
    free(child.words);
    return ok;
}
