#include "io/bulk_writer.h"

#include "base/background.h"
#include "base/buffer.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BLOCKS = 8
};

#define RING_SIZE (BLOCKS * BULK_BLOCK_SIZE)

struct bulk_writer {
    int descriptor;
    const char *name;
    char *ring;
    size_t size; /* of all that was appended */

    struct background writing;
    size_t filled[BLOCKS], written; /* under its monitor; `written` counts blocks */

    /* A disk with a cache of its own would otherwise start on its real work only at the end. */
    struct background syncing;
    bool sync_is_due; /* under its monitor */
};

static struct slice next_to_write(const struct bulk_writer *writer, size_t size) {
    return (struct slice){writer->ring + writer->written % BLOCKS * BULK_BLOCK_SIZE, size};
}

/* Where the file system refuses, writes go through the cache as usual. */
static void bypass_cache(const struct bulk_writer *writer, bool bypass) {
    fcntl(writer->descriptor, F_SETFL, bypass ? O_DIRECT : 0);
}

/* ---- The two threads ---- */

static bool take_sync(void *context) {
    struct bulk_writer *writer = context;
    bool due = writer->sync_is_due;
    writer->sync_is_due = false;
    return due;
}

static bool sync_file(void *context, rekey_error *error) {
    const struct bulk_writer *writer = context;
    return fdatasync(writer->descriptor) == 0 || FAIL_ERRNO(error, "cannot write %s", writer->name);
}

static bool take_block(void *context) {
    struct bulk_writer *writer = context;
    if (writer->writing.busy)
        writer->filled[writer->written++ % BLOCKS] = 0;
    return writer->filled[writer->written % BLOCKS] == BULK_BLOCK_SIZE;
}

static bool write_block(void *context, rekey_error *error) {
    struct bulk_writer *writer = context;
    if (writer->written % BLOCKS == 0) {
        monitor_lock(&writer->syncing.monitor);
        writer->sync_is_due = true;
        monitor_wake_all(&writer->syncing.monitor);
        monitor_unlock(&writer->syncing.monitor);
    }
    struct slice block = next_to_write(writer, BULK_BLOCK_SIZE);
    ssize_t written = write(writer->descriptor, block.data, block.size);
    if (written == (ssize_t)block.size)
        return true;
    if (written < 0 && errno != EINVAL)
        return FAIL_ERRNO(error, "cannot write %s", writer->name);
    /* A limit has cut the block out of alignment. An ordinary write will name the cause. */
    bypass_cache(writer, false);
    return file_write(writer->descriptor, slice_from(block, written > 0 ? (size_t)written : 0),
                      writer->name, error);
}

/* ---- Callers ---- */

bool bulk_writer_start(int descriptor, const char *name, struct bulk_writer **started,
                       rekey_error *error) {
    struct bulk_writer *writer = malloc(sizeof *writer);
    if (!writer)
        return FAIL_MEMORY(error);
    *writer = (struct bulk_writer){.descriptor = descriptor,
                                   .name = name,
                                   .ring = aligned_alloc(BULK_BLOCK_SIZE, RING_SIZE),
                                   .writing = {take_block, write_block, .context = writer},
                                   .syncing = {take_sync, sync_file, .context = writer}};
    if (!(writer->ring || FAIL_MEMORY(error)) || !background_start(&writer->syncing, error) ||
        !background_start(&writer->writing, error)) {
        bulk_writer_free(writer);
        return false;
    }
    prefer_huge_pages(writer->ring, RING_SIZE);
    bypass_cache(writer, true);
    *started = writer;
    return true;
}

static bool wait_for_backlog(struct bulk_writer *writer, size_t most, rekey_error *error) {
    monitor_lock(&writer->writing.monitor);
    while (!writer->writing.failure.status &&
           writer->size - writer->written * BULK_BLOCK_SIZE > most)
        monitor_wait(&writer->writing.monitor);
    bool ok = error_check_kept(&writer->writing.failure, error);
    monitor_unlock(&writer->writing.monitor);
    return ok;
}

bool bulk_writer_append(struct bulk_writer *writer, struct slice bytes, struct bulk_copy *later,
                        rekey_error *error) {
    while (bytes.size) {
        struct bulk_copy copy = {writer, writer->size, slice_head(bytes, BULK_BLOCK_SIZE)};
        writer->size += copy.bytes.size;
        if (!wait_for_backlog(writer, RING_SIZE, error))
            return false;
        bytes = slice_from(bytes, copy.bytes.size);
        if (later && !bytes.size)
            *later = copy;
        else
            bulk_copy_finish(&copy);
    }
    return true;
}

void bulk_copy_finish(struct bulk_copy *copy) {
    for (struct bulk_writer *writer = copy->writer; copy->bytes.size;) {
        struct slice part =
            slice_head(copy->bytes, BULK_BLOCK_SIZE - copy->offset % BULK_BLOCK_SIZE);
        memcpy(writer->ring + copy->offset % RING_SIZE, part.data, part.size);
        monitor_lock(&writer->writing.monitor);
        if ((writer->filled[copy->offset / BULK_BLOCK_SIZE % BLOCKS] += part.size) ==
            BULK_BLOCK_SIZE)
            monitor_wake_all(&writer->writing.monitor);
        monitor_unlock(&writer->writing.monitor);
        *copy = (struct bulk_copy){writer, copy->offset + part.size,
                                   slice_from(copy->bytes, part.size)};
    }
}

/* A failed sync is told only once, so the file's own last sync would not repeat it. */
bool bulk_writer_finish(struct bulk_writer *writer, rekey_error *error) {
    if (!wait_for_backlog(writer, BULK_BLOCK_SIZE - 1, error))
        return false;
    background_stop(&writer->syncing);
    bypass_cache(writer, false);
    return error_check_kept(&writer->syncing.failure, error) &&
           file_write(writer->descriptor, next_to_write(writer, writer->size % BULK_BLOCK_SIZE),
                      writer->name, error);
}

void bulk_writer_free(struct bulk_writer *writer) {
    if (!writer)
        return;
    background_stop(&writer->writing);
    background_stop(&writer->syncing);
    free(writer->ring);
    free(writer);
}
