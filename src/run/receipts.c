/* A receipt is whose it is, and its digest. In the work folder these start a line, which for people
 * goes on with the file's OUTNAME. In S3 they are the name of an empty object, so that one listing
 * gives a thousand. */
#include "run/receipts.h"

#include "base/text.h"
#include "base/threads.h"
#include "io/output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

/* Query engines and rekey itself pass over names that start with an underscore. */
#define RECEIPTS_FOLDER "_rekey-receipts/"
#define OBJECTS_AT_ONCE 64
#define REVOKED 0 /* as a digest */

struct receipt {
    uint64_t subject;
    uint64_t digest;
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

static bool is_in_s3(const struct run_file *file) {
    return file->output.type == LOCATION_S3;
}

/* Its --out-dir, or with -o the folder that it lies in. */
static struct slice output_folder(const struct run_file *file) {
    return (struct slice){file->output.text, strlen(file->output.text) - strlen(file->name)};
}

/* ---- Writing ---- */

static bool write_line(const struct run_file *file, struct receipt receipt,
                       const struct runtime *runtime, rekey_error *error) {
    struct path path;
    if (!receipts_path(runtime, &path, error))
        return false;
    char line[256];
    snprintf(line, sizeof line, "%016" PRIx64 " %016" PRIx64 " %s\n", receipt.subject,
             receipt.digest, shown(slice_of(file->name)).text);
    int descriptor = open(path.text, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return FAIL_ERRNO(error, "cannot write %s", path.text);
    flock(descriptor, LOCK_EX); /* on NFS, appending alone would lose the lines of other shards */
    bool ok = file_write(descriptor, slice_of(line), path.text, error);
    close(descriptor);
    return ok;
}

/* A job may well be allowed to write its one output and nothing else. */
static void write_object(const struct run_file *file, struct receipt receipt,
                         const struct runtime *runtime) {
    struct path url;
    rekey_error error;
    if (!path_format(&url, &error, "%.*s" RECEIPTS_FOLDER "_%016" PRIx64 "_%016" PRIx64,
                     SLICE_ARGS(output_folder(file)), receipt.subject, receipt.digest) ||
        !output_save((struct location){LOCATION_S3, url.text}, SLICE(""), runtime, &error))
        runtime_remark(runtime, "%s is written, but has no receipt for --resume: %s",
                       file->output.text, error.message);
}

static bool put(const struct run_file *file, struct receipt receipt, const struct runtime *runtime,
                rekey_error *error) {
    if (!is_in_s3(file))
        return write_line(file, receipt, runtime, error);
    write_object(file, receipt, runtime);
    return true;
}

bool receipt_write(const struct run_file *file, struct file_facts input, struct terms terms,
                   const struct runtime *runtime, rekey_error *error) {
    struct receipt receipt = {.subject = file->target ^ terms.purpose};
    return make_digest(file, input, terms, runtime, &receipt.digest, error) &&
           (!receipt.digest || put(file, receipt, runtime, error));
}

bool receipt_revoke(const struct run_file *file, uint64_t purpose, const struct runtime *runtime,
                    rekey_error *error) {
    return put(file, (struct receipt){file->target ^ purpose, REVOKED}, runtime, error);
}

/* ---- Finding ---- */

/* A file that may have been finished. */
struct candidate {
    uint64_t subject; /* first, for by_subject() */
    struct run_file *file;
    VECTOR(uint64_t) digests; /* of its latest receipts; S3 tells their time only to the second */
    double latest;
};

struct search {
    struct terms terms;
    const struct runtime *runtime;
    VECTOR(struct candidate) candidates;
    atomic_size_t next;
    atomic_bool failed;
    rekey_error failure;
};

static int by_subject(const void *a, const void *b) {
    return memcmp(a, b, sizeof(uint64_t));
}

static void take_receipt(struct search *search, const char *text, double when) {
    char *rest;
    struct candidate *candidate =
        bsearch(&(uint64_t){strtoull(text, &rest, 16)}, search->candidates.items,
                vector_count(&search->candidates), sizeof *candidate, by_subject);
    if (!candidate || !*rest || when < candidate->latest)
        return;
    if (when > candidate->latest)
        vector_clear(&candidate->digests);
    candidate->latest = when;
    vector_push(&candidate->digests, strtoull(rest + 1, NULL, 16));
}

/* Where receipts cannot be read, their files are simply done again. */
static bool read_lines(struct search *search, rekey_error *error) {
    struct path path;
    if (!receipts_path(search->runtime, &path, error))
        return false;
    char line[256];
    FILE *lines = fopen(path.text, "re");
    for (unsigned number = 1; lines && fgets(line, sizeof line, lines); number++)
        take_receipt(search, line, number);
    if (lines)
        (void)fclose(lines);
    return true;
}

static bool is_receipt(const char *name) {
    return *name == '_';
}

static bool take_object(void *search, const struct folder_entry *entry, rekey_error *error) {
    (void)error;
    take_receipt(search, *entry->name ? entry->name + 1 : "", entry->facts.modified);
    return true;
}

static bool list_objects(struct search *search, struct slice folder, rekey_error *error) {
    struct path url;
    return path_format(&url, error, "%.*s" RECEIPTS_FOLDER, SLICE_ARGS(folder)) &&
           location_list((struct location){LOCATION_S3, url.text}, search->runtime,
                         &(struct folder_visitor){is_receipt, take_object, search}, error);
}

static bool has_digest(const struct candidate *candidate, uint64_t digest) {
    for (size_t i = 0; i < vector_count(&candidate->digests); i++)
        if (candidate->digests.items[i] == digest)
            return true;
    return false;
}

static void *check_candidates(void *context) {
    struct search *search = context;
    for (size_t next;
         !search->failed && (next = search->next++) < vector_count(&search->candidates);) {
        const struct candidate *candidate = &search->candidates.items[next];
        struct run_file *file = candidate->file;
        uint64_t digest = 0;
        rekey_error error;
        if (vector_count(&candidate->digests) &&
            !make_digest(file, file->facts, search->terms, search->runtime, &digest, &error) &&
            !atomic_exchange(&search->failed, true))
            search->failure = error;
        if (digest && has_digest(candidate, digest) && !has_digest(candidate, REVOKED))
            file->outcome = OUTCOME_SKIPPED;
    }
    return NULL;
}

bool receipts_skip_finished(struct file_range files, enum outcome among, struct terms terms,
                            const struct runtime *runtime, rekey_error *error) {
    struct search search = {terms, .runtime = runtime};
    for (struct run_file *file = files.begin; file < files.end; file++)
        if (file->outcome == among)
            vector_push(&search.candidates, {file->target ^ terms.purpose, .file = file});
    size_t count = vector_count(&search.candidates);
    bool ok = vector_check(&search.candidates, error);
    if (ok && count) {
        qsort(search.candidates.items, count, sizeof *search.candidates.items, by_subject);
        ok = read_lines(&search, error);
    }
    struct slice listed = {0};
    for (const struct run_file *file = files.begin; ok && file < files.end; file++)
        if (file->outcome == among && is_in_s3(file) && !slice_equal(output_folder(file), listed)) {
            listed = output_folder(file);
            ok = list_objects(&search, listed, error);
        }
    if (ok)
        threads_share(listed.size ? size_min(count, OBJECTS_AT_ONCE) : 1, check_candidates,
                      &search);
    for (size_t i = 0; i < count; i++)
        vector_free(&search.candidates.items[i].digests);
    vector_free(&search.candidates);
    return ok && error_check_kept(&search.failure, error);
}
