#include "io/spool.h"

#include "io/atomic_file.h"

#include <assert.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static bool open_scratch_file(struct spool *spool, rekey_error *error) {
    struct path path;
    if (!folder_make(spool->folder, 0700, error) ||
        !path_format(&path, error, "%s/.scratch-XXXXXX", spool->folder))
        return false;
    spool->descriptor = mkostemp(path.text, O_CLOEXEC);
    if (spool->descriptor < 0)
        return FAIL_ERRNO(error, "cannot make a scratch file in %s", spool->folder);
    return file_remove(path.text, error);
}

static bool spill(struct spool *spool, struct slice bytes, rekey_error *error) {
    if (spool->descriptor < 0 && !open_scratch_file(spool, error))
        return false;
    if (!file_write(spool->descriptor, bytes, "a scratch file", error)) {
        error_prefix(error, "%s: ", spool->folder);
        return false;
    }
    spool->spilled += bytes.size;
    return true;
}

bool spool_append(struct spool *spool, struct slice bytes, rekey_error *error) {
    if (spool->tail.size + bytes.size > MIB) {
        if (!spill(spool, buffer_slice(&spool->tail), error))
            return false;
        buffer_clear(&spool->tail);
    }
    if (bytes.size > MIB)
        return spill(spool, bytes, error);
    buffer_append_slice(&spool->tail, bytes);
    return buffer_check(&spool->tail, error);
}

bool spool_spill(struct spool *spool, rekey_error *error) {
    bool ok = spill(spool, buffer_slice(&spool->tail), error);
    buffer_free(&spool->tail);
    return ok;
}

bool spool_view(struct spool *spool, struct slice *bytes, rekey_error *error) {
    *bytes = buffer_slice(&spool->tail);
    if (!spool->spilled)
        return true;
    if (!spool_spill(spool, error))
        return false;
    void *mapping = mmap(NULL, spool->spilled, PROT_READ, MAP_SHARED, spool->descriptor, 0);
    if (mapping == MAP_FAILED)
        return FAIL_ERRNO(error, "cannot read a scratch file in %s", spool->folder);
    spool->mapping = mapping;
    *bytes = (struct slice){mapping, spool->spilled};
    return true;
}

bool spool_read(const struct spool *spool, uint64_t offset, void *bytes, size_t size,
                rekey_error *error) {
    assert(offset + size <= spool_size(spool));
    char *next = bytes;
    while (size && offset < spool->spilled) {
        ssize_t got = pread(spool->descriptor, next, size, (off_t)offset);
        if (got <= 0)
            return FAIL_ERRNO(error, "cannot read a scratch file in %s", spool->folder);
        next += got;
        offset += (uint64_t)got;
        size -= (size_t)got;
    }
    if (size)
        memcpy(next, spool->tail.data + (offset - spool->spilled), size);
    return true;
}

bool spool_save(const struct spool *spool, const char *path, const struct stop *stop,
                rekey_error *error) {
    struct atomic_file file;
    bool ok = atomic_file_open(&file, path, 0600, SIDE_FILE_PATIENCE, error);
    char block[128 * KIB];
    for (uint64_t done = 0; ok && done < spool_size(spool); done += sizeof block) {
        size_t size = size_min(sizeof block, spool_size(spool) - done);
        ok = stop_check(stop, error) && spool_read(spool, done, block, size, error) &&
             atomic_file_write(&file, (struct slice){block, size}, NULL, error);
    }
    ok = ok && atomic_file_publish(&file, DURABLE, error);
    atomic_file_discard(&file);
    return ok;
}

void spool_free(struct spool *spool) {
    if (spool->mapping)
        munmap(spool->mapping, spool->spilled);
    if (spool->descriptor >= 0)
        close(spool->descriptor);
    buffer_free(&spool->tail);
    *spool = SPOOL_IN(spool->folder);
}
