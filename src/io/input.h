/* The bytes of a file, object or pipe, as they are stored. The start can be read again, even of a
 * pipe. */
#pragma once

#include "io/checksum.h"
#include "io/location.h"

#include "io/spool.h"

struct input {
    /* For others to read. */
    struct file_facts facts; /* when it was opened */
    uint64_t position;
    unsigned pass;            /* how often it has been rewound */
    struct checksum checksum; /* once started, of the last pass */
    atomic_bool abandoned;    /* another thread sets this to end a wait for bytes */

    const struct storage_reading *reading;
    void *file;
    bool recording;
    struct spool recorded;
    const struct stop *stop;
};

/* The input must not move. Call input_close() even after a failure. */
MUST_USE bool input_open(struct input *input, struct location location,
                         const struct runtime *runtime, rekey_error *error);

/* Appends up to `size` bytes; none means the end. Fails if a regular file has changed. */
MUST_USE bool input_read(struct input *input, struct buffer *bytes, size_t size,
                         rekey_error *error);

/* The same from anywhere in a regular file, without moving. */
MUST_USE bool input_read_at(struct input *input, uint64_t offset, struct buffer *bytes, size_t size,
                            rekey_error *error);

/* Fails if a regular file's size or time is not what it was when it was opened. */
MUST_USE bool input_check_unchanged(const struct input *input, rekey_error *error);

/* Whether a read would have to wait, even after a moment's grace. */
bool input_has_stalled(const struct input *input);

/* Goes back to the start. If this is the `last` time, what a pipe delivers is no longer kept. */
void input_rewind(struct input *input, bool last);

void input_close(struct input *input);
