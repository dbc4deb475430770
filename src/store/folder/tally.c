#include "store/folder/tally.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

/* In the machine's byte order, as LMDB's own files are. */
struct stored_tally {
    struct tally tally;
    uint64_t checksum;
};

static uint64_t checksum(struct tally tally) {
    return XXH3_64bits(&tally, sizeof tally);
}

bool tally_open(const char *folder, int *descriptor, rekey_error *error) {
    struct path path;
    if (!path_format(&path, error, "%s/" TALLY_FILE, folder))
        return false;
    *descriptor = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return *descriptor >= 0 || FAIL_ERRNO(error, "cannot open " TALLY_FILE);
}

struct tally tally_read(int descriptor) {
    struct stored_tally stored;
    bool sound = pread(descriptor, &stored, sizeof stored, 0) == sizeof stored &&
                 stored.checksum == checksum(stored.tally);
    return sound ? stored.tally : (struct tally){0};
}

bool tally_write(int descriptor, struct tally tally) {
    struct stored_tally stored = {tally, checksum(tally)};
    errno = EIO; /* for a short write */
    return pwrite(descriptor, &stored, sizeof stored, 0) == sizeof stored;
}
