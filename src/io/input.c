#include "io/input.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

static bool is_regular(const struct input *input) {
    return input->facts.type == FILE_REGULAR;
}

bool input_open(struct input *input, struct location location, const struct runtime *runtime,
                rekey_error *error) {
    const char *path = location.text;
    struct stat status;
    *input = (struct input){.owns_descriptor = location.type == LOCATION_PATH,
                            .recording = true,
                            .recorded = SPOOL_IN(runtime->work_dir),
                            .stop = runtime->stop};
    /* O_NONBLOCK: opening a named pipe would otherwise wait, deaf to the stop. */
    input->descriptor =
        input->owns_descriptor ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : STDIN_FILENO;
    if (input->descriptor < 0 || fstat(input->descriptor, &status) != 0)
        return FAIL_ERRNO(error, "cannot read %s", path);
    input->facts = file_facts_of(&status);
    input->modified = status.st_mtim;
    if (input->facts.type == FILE_FOLDER)
        return FAIL(error, "%s is a folder; name the files in it", path);
    if (is_regular(input))
        input->origin = lseek(input->descriptor, 0, SEEK_CUR);
    else
        fcntl(input->descriptor, F_SETPIPE_SZ, MIB); /* fewer wake-ups, where it is allowed */
    return true;
}

bool input_check_unchanged(const struct input *input, rekey_error *error) {
    if (!is_regular(input))
        return true;
    struct stat now;
    if (fstat(input->descriptor, &now) != 0)
        return FAIL_ERRNO(error, "cannot read");
    return ((uint64_t)now.st_size == input->facts.size &&
            memcmp(&now.st_mtim, &input->modified, sizeof now.st_mtim) == 0) ||
           FAIL(error, "the file changed while it was being read; run again once it is whole");
}

bool input_read_at(struct input *input, uint64_t offset, struct buffer *bytes, size_t size,
                   rekey_error *error) {
    if (!buffer_reserve(bytes, size))
        return FAIL_MEMORY(error);
    ssize_t got =
        pread(input->descriptor, bytes->data + bytes->size, size, input->origin + (off_t)offset);
    if (got < 0)
        return FAIL_ERRNO(error, "cannot read");
    if (!input_check_unchanged(input, error))
        return false;
    bytes->size += (size_t)got;
    return true;
}

static bool read_file(struct input *input, struct buffer *bytes, size_t size, rekey_error *error) {
    return input_read_at(input, input->position, bytes, size, error);
}

static bool is_readable_within(const struct input *input, double seconds) {
    struct pollfd readable = {.fd = input->descriptor, .events = POLLIN};
    return poll(&readable, 1, (int)(seconds * 1000)) > 0;
}

static bool read_pipe(struct input *input, struct buffer *bytes, size_t size, rekey_error *error) {
    while (stop_check(input->stop, error)) {
        if (input->abandoned)
            return FAIL(error, "reading was abandoned");
        if (!is_readable_within(input, STOP_POLL_SECONDS))
            continue;
        ssize_t got = read(input->descriptor, bytes->data + bytes->size, size);
        if (got >= 0) {
            struct slice arrived = {bytes->data + bytes->size, (size_t)got};
            bytes->size += arrived.size;
            return !input->recording || spool_append(&input->recorded, arrived, error);
        }
        if (errno != EAGAIN && errno != EINTR)
            return FAIL_ERRNO(error, "cannot read");
    }
    return false;
}

static bool is_replaying(const struct input *input) {
    return input->position < spool_size(&input->recorded);
}

static bool replay(struct input *input, struct buffer *bytes, size_t size, rekey_error *error) {
    size = size_min(size, spool_size(&input->recorded) - input->position);
    bytes->size += size;
    return spool_read(&input->recorded, input->position, bytes->data + bytes->size - size, size,
                      error);
}

bool input_read(struct input *input, struct buffer *bytes, size_t size, rekey_error *error) {
    if (!buffer_reserve(bytes, size))
        return FAIL_MEMORY(error);
    size_t before = bytes->size;
    bool ok = stop_check(input->stop, error) &&
              (is_regular(input)     ? read_file
               : is_replaying(input) ? replay
                                     : read_pipe)(input, bytes, size, error);
    input->position += bytes->size - before;
    if (!input->recording)
        checksum_add(&input->checksum, slice_from(buffer_slice(bytes), before));
    return ok;
}

bool input_has_stalled(const struct input *input) {
    return !is_regular(input) && !is_replaying(input) && !is_readable_within(input, 0.02);
}

void input_rewind(struct input *input, bool last) {
    assert(input->recording);
    input->recording = !last;
    input->position = 0;
    input->pass++;
}

void input_close(struct input *input) {
    if (input->owns_descriptor && input->descriptor >= 0)
        close(input->descriptor);
    spool_free(&input->recorded);
    checksum_finish(&input->checksum);
}
