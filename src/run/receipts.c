/* A line of the file: whose receipt it is, its digest, and for people, the file's OUTNAME. */
#include "run/receipts.h"

#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

struct receipt {
    uint64_t subject; /* first, for by_subject() */
    uint64_t digest;
    struct run_file *file;
};

static void add_bytes(struct terms *terms, const char *label, const void *bytes, size_t size) {
    terms->digest = XXH3_64bits_withSeed(bytes, size,
                                         XXH3_64bits_withSeed(label, strlen(label), terms->digest));
}

void terms_add(struct terms *terms, const char *label, const char *word) {
    if (word)
        add_bytes(terms, label, word, strlen(word));
}

void terms_add_all(struct terms *terms, const char *label, struct words words) {
    for (size_t i = 0; i < words.count; i++)
        terms_add(terms, label, words.items[i]);
}

void terms_add_number(struct terms *terms, const char *label, double number) {
    add_bytes(terms, label, &number, sizeof number);
}

/* Gives 0 if the files are not such as can have a receipt. */
static bool make_digest(const struct run_file *file, struct file_facts input, struct terms terms,
                        const struct runtime *runtime, uint64_t *digest, rekey_error *error) {
    struct file_facts output = {.type = FILE_REGULAR};
    if (file->output.type && !location_describe(file->output, runtime, &output, error))
        return false;
    const struct reader_options *reading = &file->options->reading;
    terms_add_number(&terms, "delimiter", reading->delimiter);
    terms_add_number(&terms, "no-header", reading->no_header);
    terms_add_number(&terms, "skip-footer", reading->skip_footer);
    terms_add_number(&terms, "no-quotes", reading->no_quotes);
    terms_add_number(&terms, "backslash", reading->backslash);
    terms_add_all(&terms, "allow", file->options->allowed);
    if (file->options->expected_rows.given)
        terms_add_number(&terms, "expect-rows", (double)file->options->expected_rows.count);
    terms_add(&terms, "encoding", reading->encoding);
    add_bytes(&terms, "versions", (uint64_t[]){input.version, output.version},
              2 * sizeof(uint64_t));
    bool lasting = input.type == FILE_REGULAR && output.type == FILE_REGULAR &&
                   !location_is_standard(file->input) && !location_is_standard(file->output);
    *digest = lasting ? terms.digest : 0;
    return true;
}

static bool receipts_path(const struct runtime *runtime, struct path *path, rekey_error *error) {
    return path_format(path, error, "%s/" RECEIPTS_NAME, runtime->work_dir);
}

bool receipt_write(const struct run_file *file, struct file_facts input, struct terms terms,
                   const struct runtime *runtime, rekey_error *error) {
    uint64_t digest;
    struct path path;
    if (!make_digest(file, input, terms, runtime, &digest, error) ||
        !receipts_path(runtime, &path, error))
        return false;
    if (!digest)
        return true;
    char line[256];
    snprintf(line, sizeof line, "%016" PRIx64 " %016" PRIx64 " %s\n", file->target ^ terms.purpose,
             digest, shown(slice_of(file->name)).text);
    int descriptor = open(path.text, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return FAIL_ERRNO(error, "cannot write %s", path.text);
    flock(descriptor, LOCK_EX); /* on NFS, appending alone would lose the lines of other shards */
    bool ok = file_write(descriptor, slice_of(line), path.text, error);
    close(descriptor);
    return ok;
}

static int by_subject(const void *a, const void *b) {
    return memcmp(a, b, sizeof(uint64_t));
}

/* Where receipts cannot be read, their files are simply done again. */
static void read_digests(const char *path, struct receipt *receipts, size_t count) {
    char line[256], *rest;
    FILE *lines = fopen(path, "re");
    while (lines && fgets(line, sizeof line, lines)) {
        struct receipt *receipt = bsearch(&(uint64_t){strtoull(line, &rest, 16)}, receipts, count,
                                          sizeof *receipts, by_subject);
        if (receipt)
            receipt->digest = strtoull(rest, NULL, 16);
    }
    if (lines)
        (void)fclose(lines);
}

bool receipts_skip_finished(struct file_range files, enum outcome among, struct terms terms,
                            const struct runtime *runtime, rekey_error *error) {
    VECTOR(struct receipt) receipts = {0};
    for (struct run_file *file = files.begin; file < files.end; file++)
        if (file->outcome == among)
            vector_push(&receipts, {file->target ^ terms.purpose, .file = file});
    size_t count = vector_count(&receipts);
    struct path path;
    bool ok = vector_check(&receipts, error) && receipts_path(runtime, &path, error);
    if (ok && count) {
        qsort(receipts.items, count, sizeof *receipts.items, by_subject);
        read_digests(path.text, receipts.items, count);
    }
    for (size_t i = 0; ok && i < count; i++) {
        struct run_file *file = receipts.items[i].file;
        uint64_t digest = 0;
        ok = !receipts.items[i].digest ||
             make_digest(file, file->facts, terms, runtime, &digest, error);
        if (digest && digest == receipts.items[i].digest)
            file->outcome = OUTCOME_SKIPPED;
    }
    vector_free(&receipts);
    return ok;
}
