#include "io/stream.h"

#include "base/background.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define HELD_MAX (32 * MIB)

struct stream {
    const char *name;
    int descriptor;
    bool owns_descriptor;
    bool may_block; /* for as long as the other end pleases */
    struct barrier barrier;
    const struct stop *stop;
    struct background thread;
    struct buffer held; /* under its monitor */
    struct buffer leaving;
};

/* How much a write can take without blocking, once poll() says that it can take some. The
 * descriptor is shared with other processes, so it cannot simply be made non-blocking. */
static size_t room_in(const struct stream *stream) {
    if (!stream->may_block)
        return SIZE_MAX;
    int capacity = fcntl(stream->descriptor, F_GETPIPE_SZ), queued;
    if (capacity < 0 || ioctl(stream->descriptor, FIONREAD, &queued) != 0)
        return PIPE_BUF;
    /* A pipe fills by pages, and in the worst case each is half empty. */
    return (size_t)(capacity - 2 * queued > 3 * PIPE_BUF ? capacity - 2 * queued - 2 * PIPE_BUF
                                                         : PIPE_BUF);
}

static bool take_held(void *context) {
    struct stream *stream = context;
    struct buffer written = stream->leaving;
    stream->leaving = stream->held;
    stream->held = written;
    buffer_clear(&stream->held);
    return stream->leaving.size;
}

static bool release(void *context, rekey_error *error) {
    struct stream *stream = context;
    struct slice bytes = buffer_slice(&stream->leaving);
    if (!barrier_pass(stream->barrier, error))
        return false;
    while (bytes.size && !stream->thread.closing) {
        struct pollfd writable = {.fd = stream->descriptor, .events = POLLOUT};
        if (poll(&writable, 1, (int)(STOP_POLL_SECONDS * 1000)) == 0)
            continue;
        struct slice part = slice_head(bytes, room_in(stream));
        if (!file_write(stream->descriptor, part, stream->name, error))
            return false;
        bytes = slice_from(bytes, part.size);
    }
    return true;
}

static bool open_path(struct stream *stream, const char *path, rekey_error *error) {
    struct stat status;
    /* ENXIO: a named pipe that has no reader yet. */
    while ((stream->descriptor = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) < 0) {
        if (errno != ENXIO || stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))
            return FAIL_ERRNO(error, "cannot write %s", path);
        if (!stop_check(stream->stop, error))
            return false;
        clock_sleep(STOP_POLL_SECONDS);
    }
    stream->owns_descriptor = true;
    return true;
}

static bool start(struct stream *stream, rekey_error *error) {
    struct stat status;
    if (fstat(stream->descriptor, &status) != 0)
        return FAIL_ERRNO(error, "cannot write %s", stream->name);
    stream->may_block =
        S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || isatty(stream->descriptor);
    fcntl(stream->descriptor, F_SETPIPE_SZ, MIB); /* fewer wake-ups, where it is allowed */
    return background_start(&stream->thread, error);
}

static void stream_free(struct stream *stream) {
    if (stream->owns_descriptor)
        close(stream->descriptor);
    buffer_free(&stream->held);
    buffer_free(&stream->leaving);
    free(stream);
}

bool stream_open(const char *path, struct barrier barrier, const struct stop *stop,
                 struct stream **opened, rekey_error *error) {
    struct stream *stream = malloc(sizeof *stream);
    if (!stream)
        return FAIL_MEMORY(error);
    *stream = (struct stream){.name = path ? path : "standard output",
                              .descriptor = STDOUT_FILENO,
                              .barrier = barrier,
                              .stop = stop,
                              .thread = {take_held, release, .context = stream}};
    if ((path && !open_path(stream, path, error)) || !start(stream, error)) {
        stream_free(stream);
        return false;
    }
    *opened = stream;
    return true;
}

/* Call with the monitor locked. */
static bool is_healthy(const struct stream *stream, rekey_error *error) {
    return error_check_kept(&stream->thread.failure, error) && stop_check(stream->stop, error);
}

bool stream_write(struct stream *stream, struct slice bytes, rekey_error *error) {
    monitor_lock(&stream->thread.monitor);
    bool ok;
    while ((ok = is_healthy(stream, error)) && stream->held.size &&
           stream->held.size + bytes.size > HELD_MAX)
        monitor_wait_for(&stream->thread.monitor, STOP_POLL_SECONDS);
    if (ok) {
        buffer_append_slice(&stream->held, bytes);
        ok = buffer_check(&stream->held, error);
        monitor_wake_all(&stream->thread.monitor);
    }
    monitor_unlock(&stream->thread.monitor);
    return ok;
}

bool stream_flush(struct stream *stream, rekey_error *error) {
    monitor_lock(&stream->thread.monitor);
    bool ok;
    while ((ok = is_healthy(stream, error)) && (stream->held.size || stream->thread.busy))
        monitor_wait_for(&stream->thread.monitor, STOP_POLL_SECONDS);
    monitor_unlock(&stream->thread.monitor);
    return ok;
}

void stream_close(struct stream *stream) {
    if (!stream)
        return;
    background_stop(&stream->thread);
    stream_free(stream);
}
