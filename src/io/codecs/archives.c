/* bzip2, xz and zip, which are only read. */
#include "base/text.h"
#include "io/codecs/codec.h"
#include "io/codecs/feed.h"
#include "io/codecs/libarchive.h"

#include <locale.h>
#include <stdlib.h>

enum {
    NAMES_SHOWN = 5
};

struct unpacker {
    struct feed feed;
    const char *format;
    struct archive *archive;
    rekey_error failure; /* of the input, which the library cannot pass on */
    bool ended;

    /* Of a zip. */
    bool is_zip;
    uint64_t offset; /* of the next read from its directory */
    size_t file_count;
    struct buffer names;
};

static la_ssize_t read_on(struct archive *archive, void *context, const void **bytes) {
    (void)archive;
    struct unpacker *unpacker = context;
    if (!feed_next(&unpacker->feed, &unpacker->failure))
        return ARCHIVE_FATAL;
    *bytes = unpacker->feed.rest.data;
    return (la_ssize_t)unpacker->feed.rest.size;
}

static bool fail_damaged(const struct unpacker *unpacker, const char *fault, rekey_error *error) {
    if (!error_check_kept(&unpacker->failure, error))
        return false;
    fault = fault ? fault : libarchive.error_string(unpacker->archive);
    fault = fault ? fault : "it ends too soon";
    if (strcasestr(fault, "unsupported") || strcasestr(fault, "passphrase"))
        return FAIL(error, "rekey cannot read this %s archive (%s); unpack it first",
                    unpacker->format, fault);
    return FAIL(error, "not a sound %s archive (%.*s); it may be cut off, so fetch it again",
                unpacker->format, (int)strcspn(fault, "\n"), fault);
}

static bool create(struct input *input, const char *format, void **started, rekey_error *error) {
    if (!libarchive_load(error))
        return false;
    struct unpacker *unpacker = *started = malloc(sizeof *unpacker);
    if (unpacker)
        *unpacker = (struct unpacker){
            .feed.input = input, .format = format, .archive = libarchive.read_new()};
    return (unpacker && unpacker->archive) || FAIL_MEMORY(error);
}

static void free_unpacker(void *context) {
    struct unpacker *unpacker = context;
    libarchive.read_free(unpacker->archive);
    buffer_free(&unpacker->feed.block);
    buffer_free(&unpacker->names);
    free(unpacker);
}

/* ---- The files of a zip ---- */

/* macOS adds hidden files of its own. */
static bool is_file(struct archive_entry *entry, const char *name) {
    return libarchive.entry_filetype(entry) != AE_IFDIR &&
           strcmp(path_name(name), ".DS_Store") != 0 &&
           !slice_starts_with(slice_of(path_name(name)), SLICE("._"));
}

/* The library drops a name that the locale cannot spell. */
static int next_header(struct unpacker *unpacker, struct archive_entry **entry, const char **name) {
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), usual = uselocale(utf8);
    int code = libarchive.read_next_header(unpacker->archive, entry);
    *name = code == ARCHIVE_OK || code == ARCHIVE_WARN ? libarchive.entry_pathname(*entry) : NULL;
    *name = *name ? *name : "?";
    uselocale(usual);
    if (utf8)
        freelocale(utf8);
    return code;
}

/* Goes on until so many files have been met, or to the end. */
static bool pass_files(struct unpacker *unpacker, size_t count, rekey_error *error) {
    while (unpacker->file_count < count) {
        struct archive_entry *entry;
        const char *name;
        int code = next_header(unpacker, &entry, &name);
        if (code == ARCHIVE_EOF)
            break;
        if (code != ARCHIVE_OK && code != ARCHIVE_WARN)
            return fail_damaged(unpacker, NULL, error);
        if (is_file(entry, name) && ++unpacker->file_count <= NAMES_SHOWN)
            buffer_printf(&unpacker->names, "%s%s", unpacker->file_count > 1 ? ", " : "",
                          shown(slice_of(name)).text);
    }
    if (unpacker->file_count > 1)
        return FAIL(error,
                    "the zip archive holds several files (%s%s); unpack it into a folder, and "
                    "name that",
                    buffer_string(&unpacker->names),
                    unpacker->file_count > NAMES_SHOWN ? ", ..." : "");
    return unpacker->file_count || FAIL(error, "the zip archive holds no file");
}

static la_ssize_t read_at_offset(struct archive *archive, void *context, const void **bytes) {
    (void)archive;
    struct unpacker *unpacker = context;
    struct buffer *block = &unpacker->feed.block;
    buffer_clear(block);
    if (!input_read_at(unpacker->feed.input, unpacker->offset, block, 64 * KIB, &unpacker->failure))
        return ARCHIVE_FATAL;
    unpacker->offset += block->size;
    *bytes = block->data;
    return (la_ssize_t)block->size;
}

static la_int64_t seek(struct archive *archive, void *context, la_int64_t offset, int whence) {
    (void)archive;
    struct unpacker *unpacker = context;
    unpacker->offset = (uint64_t)offset + (whence == SEEK_END   ? unpacker->feed.input->facts.size
                                           : whence == SEEK_CUR ? unpacker->offset
                                                                : 0);
    return (la_int64_t)unpacker->offset;
}

/* The directory at the end tells of a cut or a second file before any ID is created. */
static bool check_directory(struct input *input, rekey_error *error) {
    void *started = NULL;
    bool ok = create(input, "zip", &started, error);
    struct unpacker *unpacker = started;
    if (ok) {
        libarchive.read_support_format_zip_seekable(unpacker->archive);
        libarchive.read_set_seek_callback(unpacker->archive, seek);
        ok = (libarchive.read_open(unpacker->archive, unpacker, NULL, read_at_offset, NULL) ==
                  ARCHIVE_OK ||
              fail_damaged(unpacker, "it has no directory", error)) &&
             pass_files(unpacker, NAMES_SHOWN + 1, error);
    }
    if (unpacker)
        free_unpacker(unpacker);
    return ok;
}

/* ---- Reading ---- */

static bool open_stream(struct unpacker *unpacker, rekey_error *error) {
    return libarchive.read_open(unpacker->archive, unpacker, NULL, read_on, NULL) == ARCHIVE_OK ||
           fail_damaged(unpacker, NULL, error);
}

/* The library stops in silence at a bzip2 stream whose header is damaged or cut. */
static bool check_end(struct unpacker *unpacker, rekey_error *error) {
    struct feed *feed = &unpacker->feed;
    if (unpacker->is_zip && !pass_files(unpacker, NAMES_SHOWN + 1, error))
        return false;
    uint64_t used = (uint64_t)libarchive.filter_bytes(unpacker->archive, -1);
    libarchive.read_free(unpacker->archive); /* its dictionary may be large */
    unpacker->archive = NULL;
    while (feed->rest.size)
        if (!feed_next(feed, error))
            return false;
    return unpacker->is_zip || used == feed->input->position ||
           fail_damaged(unpacker, "other bytes follow it", error);
}

static bool start_zip(struct input *input, void **started, rekey_error *error) {
    if (input->facts.type == FILE_REGULAR && !input->pass && !check_directory(input, error))
        return false;
    if (!create(input, "zip", started, error))
        return false;
    struct unpacker *unpacker = *started;
    unpacker->is_zip = true;
    libarchive.read_support_format_zip_streamable(unpacker->archive);
    return open_stream(unpacker, error) && pass_files(unpacker, 1, error);
}

static bool start_filter(struct unpacker *unpacker, int (*support)(struct archive *),
                         rekey_error *error) {
    struct archive *archive = unpacker->archive;
    struct archive_entry *entry;
    if (support(archive) != ARCHIVE_OK) /* or it would start another program */
        return FAIL(error, "this libarchive cannot read %s; unpack it first", unpacker->format);
    libarchive.read_support_format_raw(archive);
    libarchive.read_support_format_empty(archive);
    if (!open_stream(unpacker, error))
        return false;
    if (libarchive.filter_count(archive) < 2)
        return fail_damaged(unpacker, "a wrong header", error);
    int code = libarchive.read_next_header(archive, &entry);
    unpacker->ended = code == ARCHIVE_EOF;
    return unpacker->ended ? check_end(unpacker, error)
                           : code == ARCHIVE_OK || fail_damaged(unpacker, NULL, error);
}

static bool start_bzip2(struct input *input, void **started, rekey_error *error) {
    return create(input, "bzip2", started, error) &&
           start_filter(*started, libarchive.read_support_filter_bzip2, error);
}

static bool start_xz(struct input *input, void **started, rekey_error *error) {
    return create(input, "xz", started, error) &&
           start_filter(*started, libarchive.read_support_filter_xz, error);
}

static bool unpack(void *context, struct buffer *bytes, size_t size, rekey_error *error) {
    struct unpacker *unpacker = context;
    if (!buffer_reserve(bytes, size))
        return FAIL_MEMORY(error);
    la_ssize_t got = unpacker->ended
                         ? 0
                         : libarchive.read_data(unpacker->archive, bytes->data + bytes->size, size);
    if (got < 0)
        return fail_damaged(unpacker, NULL, error);
    bytes->size += (size_t)got;
    bool ends_now = !got && !unpacker->ended;
    unpacker->ended = !got;
    return !ends_now || check_end(unpacker, error);
}

static bool holds_more(const void *unpacker) {
    (void)unpacker;
    return true; /* the library does not tell */
}

const struct codec BZIP2_CODEC = {start_bzip2, unpack, holds_more, .free = free_unpacker};
const struct codec XZ_CODEC = {start_xz, unpack, holds_more, .free = free_unpacker};
const struct codec ZIP_CODEC = {start_zip, unpack, holds_more, .free = free_unpacker};
