#include "io/bulk_writer.h"

#include "base/background.h"
#include "base/buffer.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BLOCKS = 3
};

struct bulk_writer {
    int descriptor;
    const char *name;

    char *blocks;  /* a ring */
    size_t filled; /* of the block after those handed over */

    struct background thread;
    size_t handed_over, taken; /* under its monitor */
};

static char *block_at(const struct bulk_writer *writer, size_t number) {
    return writer->blocks + number % BLOCKS * BULK_BLOCK_SIZE;
}

/* Where the file system refuses, writes go through the cache as usual. */
static void bypass_cache(const struct bulk_writer *writer, bool bypass) {
    fcntl(writer->descriptor, F_SETFL, bypass ? O_DIRECT : 0);
}

static bool take_block(void *context) {
    struct bulk_writer *writer = context;
    bool any = writer->taken < writer->handed_over;
    writer->taken += any;
    return any;
}

static bool write_block(void *context, rekey_error *error) {
    const struct bulk_writer *writer = context;
    struct slice block = {block_at(writer, writer->taken - 1), BULK_BLOCK_SIZE};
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

bool bulk_writer_start(int descriptor, const char *name, struct bulk_writer **started,
                       rekey_error *error) {
    struct bulk_writer *writer = malloc(sizeof *writer);
    char *blocks = aligned_alloc(BULK_BLOCK_SIZE, BLOCKS * BULK_BLOCK_SIZE);
    if (writer && blocks) {
        *writer = (struct bulk_writer){.descriptor = descriptor,
                                       .name = name,
                                       .blocks = blocks,
                                       .thread = {take_block, write_block, .context = writer}};
        prefer_huge_pages(blocks, BLOCKS * BULK_BLOCK_SIZE);
        bypass_cache(writer, true);
    }
    if (writer && blocks ? background_start(&writer->thread, error) : FAIL_MEMORY(error)) {
        *started = writer;
        return true;
    }
    free(blocks);
    free(writer);
    return false;
}

/* Hands over `count` full blocks, and waits until at most `backlog` are unwritten. */
static bool hand_over(struct bulk_writer *writer, size_t count, size_t backlog,
                      rekey_error *error) {
    monitor_lock(&writer->thread.monitor);
    writer->handed_over += count;
    monitor_wake_all(&writer->thread.monitor);
    while (!writer->thread.failure.status &&
           writer->handed_over - writer->taken + writer->thread.busy > backlog)
        monitor_wait(&writer->thread.monitor);
    bool ok = error_check_kept(&writer->thread.failure, error);
    monitor_unlock(&writer->thread.monitor);
    return ok;
}

bool bulk_writer_append(struct bulk_writer *writer, struct slice bytes, rekey_error *error) {
    while (bytes.size) {
        struct slice part = slice_head(bytes, BULK_BLOCK_SIZE - writer->filled);
        memcpy(block_at(writer, writer->handed_over) + writer->filled, part.data, part.size);
        bytes = slice_from(bytes, part.size);
        writer->filled = (writer->filled + part.size) % BULK_BLOCK_SIZE;
        if (!writer->filled && !hand_over(writer, 1, BLOCKS - 1, error))
            return false;
    }
    return true;
}

bool bulk_writer_finish(struct bulk_writer *writer, rekey_error *error) {
    if (!hand_over(writer, 0, 0, error))
        return false;
    bypass_cache(writer, false);
    return file_write(writer->descriptor,
                      (struct slice){block_at(writer, writer->handed_over), writer->filled},
                      writer->name, error);
}

void bulk_writer_free(struct bulk_writer *writer) {
    if (!writer)
        return;
    background_stop(&writer->thread);
    free(writer->blocks);
    free(writer);
}
