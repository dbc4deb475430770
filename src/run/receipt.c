#include "run/receipt.h"

#include "base/text.h"
#include "run/file_list.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

/* A line of the file: the digest of the description, a space, and the file's OUTNAME. A file that
 * is loaded has the name under which it was translated, so LOADED keeps the two receipts apart. */
#define LOADED "loaded/"

enum {
    DIGEST_LENGTH = 16,
    LINE_MAX_SIZE = 1100
};

void receipt_add_term(struct buffer *terms, const char *label, const char *word) {
    if (word)
        buffer_printf(terms, "%s %zu:%s\n", label, strlen(word), word);
}

void receipt_start_terms(const struct run_options *options, struct buffer *terms) {
    const struct reader_options *reading = &options->reading;
    buffer_printf(terms, "delimiter %d\nno-header %d\nskip-footer %u\n", reading->delimiter,
                  reading->no_header, reading->skip_footer);
    receipt_add_term(terms, "encoding", reading->encoding);
}

static bool describe_file(struct buffer *text, const char *label, const char *path,
                          const struct stat *status) {
    struct path absolute;
    if (strcmp(path, "-") == 0 || !S_ISREG(status->st_mode) || !realpath(path, absolute.text))
        return false;
    receipt_add_term(text, label, absolute.text);
    buffer_printf(text, "size %jd\ntime %jd.%09ld\n", (intmax_t)status->st_size,
                  (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
    return true;
}

/* False if the files are not such as can have a receipt, or memory ran out. */
static bool digest_of(const struct run_file *file, const struct stat *input, struct slice terms,
                      uint64_t *digest) {
    struct stat output;
    struct buffer text = {0};
    buffer_append_slice(&text, terms);
    bool ok = describe_file(&text, "input", file->input, input) &&
              (!file->output || (stat(file->output, &output) == 0 &&
                                 describe_file(&text, "output", file->output, &output))) &&
              !text.failed;
    *digest = XXH3_64bits(text.data, text.size);
    buffer_free(&text);
    return ok;
}

static struct slice compose_line(const struct run_file *file, uint64_t digest,
                                 char line[LINE_MAX_SIZE]) {
    char *name = line + snprintf(line, LINE_MAX_SIZE, "%0*" PRIx64 " %s", DIGEST_LENGTH, digest,
                                 file->output ? "" : LOADED);
    text_escape(slice_of(file->name), name,
                LINE_MAX_SIZE - DIGEST_LENGTH - strlen(" " LOADED "\n"));
    return slice_between(line, stpcpy(name + strlen(name), "\n"));
}

static bool receipts_path(const struct run *run, struct path *path, rekey_error *error) {
    return path_format(path, error, "%s/receipts.txt", run->runtime->work_dir);
}

bool receipt_write(const struct run *run, const struct run_file *file, const struct stat *input,
                   struct slice terms, rekey_error *error) {
    uint64_t digest;
    struct path path;
    char line[LINE_MAX_SIZE];
    if (!digest_of(file, input, terms, &digest))
        return true;
    if (!receipts_path(run, &path, error))
        return false;
    int descriptor = open(path.text, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return FAIL_ERRNO(error, "cannot write %s", path.text);
    flock(descriptor, LOCK_EX); /* on NFS, appending alone would lose the lines of other shards */
    bool ok = file_write(descriptor, compose_line(file, digest, line), path.text, error);
    close(descriptor);
    return ok;
}

/* What the receipts say of one of the run's files. */
struct inquiry {
    uint64_t name_hash; /* first, for by_name_hash() */
    struct run_file *file;
    uint64_t latest_digest;
};

static uint64_t name_hash(struct slice line) {
    struct slice name = slice_from(line, size_min(DIGEST_LENGTH, line.size));
    return XXH3_64bits(name.data, name.size);
}

static int by_name_hash(const void *a, const void *b) {
    return memcmp(a, b, sizeof(uint64_t));
}

/* Where receipts cannot be read, their files are simply done again. */
static void read_receipts(const char *path, struct inquiry *inquiries, size_t count) {
    char line[LINE_MAX_SIZE];
    FILE *receipts = fopen(path, "re");
    while (receipts && fgets(line, sizeof line, receipts)) {
        struct inquiry *inquiry = bsearch(&(uint64_t){name_hash(slice_of(line))}, inquiries, count,
                                          sizeof *inquiries, by_name_hash);
        if (inquiry)
            inquiry->latest_digest = strtoull(line, NULL, 16);
    }
    if (receipts)
        (void)fclose(receipts);
}

bool receipts_skip_finished(struct run *run, struct slice terms, rekey_error *error) {
    struct path path;
    if (!run->options->resume || !run->file_count)
        return true;
    if (!receipts_path(run, &path, error))
        return false;
    struct inquiry *inquiries = calloc(run->file_count, sizeof *inquiries);
    if (!inquiries)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < run->file_count; i++) {
        char line[LINE_MAX_SIZE];
        inquiries[i].name_hash = name_hash(compose_line(&run->files[i], 0, line));
        inquiries[i].file = &run->files[i];
    }
    qsort(inquiries, run->file_count, sizeof *inquiries, by_name_hash);
    read_receipts(path.text, inquiries, run->file_count);

    for (size_t i = 0; i < run->file_count; i++) {
        struct run_file *file = inquiries[i].file;
        struct stat input;
        uint64_t digest;
        if (stat(file->input, &input) == 0 && digest_of(file, &input, terms, &digest) &&
            digest == inquiries[i].latest_digest) {
            file->outcome = OUTCOME_SKIPPED;
            run->runtime->progress->bytes_total -= file_list_input_size(file);
        }
    }
    free(inquiries);
    return true;
}
