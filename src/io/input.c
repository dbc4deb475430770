#include "io/input.h"

#include <assert.h>

static bool is_regular(const struct input *input) {
    return input->facts.type == FILE_REGULAR;
}

bool input_open(struct input *input, struct location location, const struct runtime *runtime,
                rekey_error *error) {
    *input = (struct input){.reading = storage_of(location)->reading,
                            .recording = true,
                            .recorded = SPOOL_IN(runtime->work_dir),
                            .stop = runtime->stop};
    return input->reading->open(location, runtime, &input->abandoned, &input->file, &input->facts,
                                error) &&
           (input->facts.type != FILE_FOLDER ||
            FAIL(error, "%s is a folder; name the files in it", location.text));
}

bool input_check_unchanged(const struct input *input, rekey_error *error) {
    return !input->reading->check_unchanged || input->reading->check_unchanged(input->file, error);
}

bool input_read_at(struct input *input, uint64_t offset, struct buffer *bytes, size_t size,
                   rekey_error *error) {
    return (buffer_reserve(bytes, size) || FAIL_MEMORY(error)) &&
           input->reading->read(input->file, offset, bytes, size, error);
}

static bool read_on(struct input *input, struct buffer *bytes, size_t size, rekey_error *error) {
    size_t before = bytes->size;
    return input_read_at(input, input->position, bytes, size, error) &&
           (is_regular(input) || !input->recording ||
            spool_append(&input->recorded, slice_from(buffer_slice(bytes), before), error));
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
              (is_replaying(input) ? replay : read_on)(input, bytes, size, error);
    input->position += bytes->size - before;
    if (!input->recording)
        checksum_add(&input->checksum, slice_from(buffer_slice(bytes), before));
    if (!input->recording && bytes->size == before && input->reading->rest)
        input->reading->rest(input->file);
    return ok;
}

bool input_has_stalled(const struct input *input) {
    return !is_regular(input) && !is_replaying(input) && input->reading->has_stalled(input->file);
}

void input_rewind(struct input *input, bool last) {
    assert(input->recording);
    input->recording = !last;
    input->position = 0;
    input->pass++;
}

void input_close(struct input *input) {
    if (input->file)
        input->reading->close(input->file);
    spool_free(&input->recorded);
    checksum_finish(&input->checksum);
}
