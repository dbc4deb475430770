/* The head is fetched on opening and kept, since it is read many times. What follows comes in
 * ranges, of which several are on their way ahead of the reader. */
#include "io/storage/download.h"

#include "io/storage/future.h"

#include <stdlib.h>
#include <xxhash.h>

#define HEAD_BYTES MIB
#define RANGE_BYTES (4 * MIB)
#define RANGES_MAX 5

struct range {
    struct download *download;
    uint64_t offset;
    struct buffer bytes;
    struct future future;
};

struct download {
    struct s3_target target;
    struct s3_object object;
    struct buffer head;

    /* The ranges from `first` up to `end` have been asked for. Each lies at its number modulo. */
    uint64_t first, end;
    struct range ranges[RANGES_MAX];
};

struct file_facts object_facts(const struct s3_object *object) {
    const char *etag = object->etag.text;
    if (!*etag)
        return (struct file_facts){0};
    return (struct file_facts){FILE_REGULAR, object->size,
                               XXH3_64bits_withSeed(etag, strlen(etag), object->size),
                               .modified = (double)object->modified};
}

static bool open_download(struct location location, const struct runtime *runtime,
                          const atomic_bool *abandoned, void **opened, struct file_facts *facts,
                          rekey_error *error) {
    if (s3_is_folder(location.text)) {
        facts->type = FILE_FOLDER;
        return true;
    }
    struct download *download = *opened = calloc(1, sizeof *download);
    if (!download)
        return FAIL_MEMORY(error);
    download->target = (struct s3_target){runtime, location.text, .cancelled = abandoned};
    bool ok = s3_read(download->target, &download->object, 0, HEAD_BYTES, &download->head, error);
    *facts = object_facts(&download->object);
    return ok;
}

/* ---- Ranges ---- */

static uint64_t offset_of(const struct download *download, uint64_t number) {
    return download->head.size + number * RANGE_BYTES;
}

static bool fetch(void *context, rekey_error *error) {
    struct range *range = context;
    struct s3_target target = range->download->target;
    target.cancelled = &range->future.cancelled;
    buffer_clear(&range->bytes);
    size_t size = size_min(RANGE_BYTES, range->download->object.size - range->offset);
    return (buffer_reserve(&range->bytes, size) || FAIL_MEMORY(error)) &&
           s3_read(target, &range->download->object, range->offset, size, &range->bytes, error);
}

/* Few are asked for near the start, where the reader may only be having a look. */
static bool ask_ahead(struct download *download, rekey_error *error) {
    size_t most = size_min(RANGES_MAX, download->target.runtime->limits.concurrency + 1);
    uint64_t end = download->first + size_min(most, download->first ? RANGES_MAX : 2);
    for (; download->end < end && offset_of(download, download->end) < download->object.size;
         download->end++) {
        struct range *range = &download->ranges[download->end % RANGES_MAX];
        range->download = download;
        range->offset = offset_of(download, download->end);
        if (!future_start(&range->future, fetch, range, error))
            return false;
    }
    return true;
}

static void drop_ranges(struct download *download) {
    for (size_t i = 0; i < RANGES_MAX; i++)
        download->ranges[i].future.cancelled = true;
    for (size_t i = 0; i < RANGES_MAX; i++)
        future_cancel(&download->ranges[i].future);
    download->first = download->end = 0;
}

/* A file stays open while its output is published, and by then the next one needs the memory. */
static void free_ranges(void *context) {
    struct download *download = context;
    drop_ranges(download);
    for (size_t i = 0; i < RANGES_MAX; i++)
        buffer_free(&download->ranges[i].bytes);
}

/* Gives what is at hand from the offset on, or nothing if that is out of the reader's way. */
static bool find_in_ranges(struct download *download, uint64_t offset, struct slice *found,
                           rekey_error *error) {
    if (offset == download->head.size && download->first)
        drop_ranges(download);
    else if (download->end && offset == offset_of(download, download->first + 1))
        download->first++;
    else if (offset != download->head.size &&
             (!download->end || offset - offset_of(download, download->first) >= RANGE_BYTES))
        return true;
    struct range *range = &download->ranges[download->first % RANGES_MAX];
    if (!ask_ahead(download, error) ||
        !future_wait(&range->future, download->target.cancelled, error))
        return false;
    *found = slice_from(buffer_slice(&range->bytes), offset - range->offset);
    return true;
}

static bool read_download(void *context, uint64_t offset, struct buffer *bytes, size_t size,
                          rekey_error *error) {
    struct download *download = context;
    struct slice found = {0};
    struct buffer aside = {0};
    bool ok = true;
    if (offset >= download->object.size)
        return true;
    if (offset < download->head.size)
        found = slice_from(buffer_slice(&download->head), offset);
    else
        ok = find_in_ranges(download, offset, &found, error);
    if (ok && !found.size) {
        ok = s3_read(download->target, &download->object, offset, size_min(size, RANGE_BYTES),
                     &aside, error);
        found = buffer_slice(&aside);
    }
    if (ok)
        buffer_append_slice(bytes, slice_head(found, size));
    buffer_free(&aside);
    return ok;
}

static void close_download(void *context) {
    struct download *download = context;
    free_ranges(download);
    buffer_free(&download->head);
    free(download);
}

const struct storage_reading S3_READING = {open_download, read_download, .rest = free_ranges,
                                           .close = close_download};
