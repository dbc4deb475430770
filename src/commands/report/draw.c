#include "commands/report/draw.h"

#include "base/json.h"
#include "io/atomic_file.h"
#include "report/page/page.h"

#include <errno.h>
#include <fts.h>
#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

/* Parsed and drawn, a report takes about eight times its size. */
#define REPORT_MAX_MIB 24

struct drawing {
    const struct draw_request *request;
    struct page page;
    struct buffer text; /* of the file in hand */
    json_t *seen;       /* the hashes of the reports, so that a copy is not counted again */
};

/* Stops soon after the limit. */
static bool read_file(const char *path, struct buffer *text, rekey_error *error) {
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL_ERRNO(error, "cannot read %s", path);
    char block[64 * KIB];
    buffer_clear(text);
    while (text->size <= REPORT_MAX_MIB * MIB && !feof(file) && !ferror(file) && !text->failed)
        buffer_append(text, block, fread(block, 1, sizeof block, file));
    bool ok = !ferror(file) || FAIL_ERRNO(error, "cannot read %s", path);
    (void)fclose(file);
    return ok && buffer_check(text, error);
}

static bool is_report(const json_t *value) {
    return json_is_integer(json_object_get(value, "format")) && *text_in(value, "status") &&
           json_is_number(json_object_get(value, "seconds"));
}

/* To pass over a damaged report might hide a failed run. */
static bool may_pass_over(const FTSENT *file, struct slice text) {
    return file->fts_level > FTS_ROOTLEVEL &&
           !slice_starts_with(text, SLICE("{\n  \"format\": 1,")) &&
           !slice_ends_with(slice_of(file->fts_name), SLICE(".report.json"));
}

static bool check_report(const struct drawing *drawing, const FTSENT *file, const json_t *report,
                         rekey_error *error) {
    struct stat page;
    if (stat(drawing->request->page, &page) == 0 && same_file(&page, file->fts_statp))
        return FAIL_AS(error, REKEY_USAGE, "the page would replace the report %s", file->fts_path);
    return count_in(report, "format") == 1 ||
           FAIL(error, "%s is a report of a newer rekey", file->fts_path);
}

static bool take_file(struct drawing *drawing, const FTSENT *file, rekey_error *error) {
    const char *path = file->fts_path;
    if (!read_file(path, &drawing->text, error))
        return false;
    struct slice text = buffer_slice(&drawing->text);
    if (text.size > REPORT_MAX_MIB * MIB)
        return may_pass_over(file, text) ||
               FAIL(error, "%s is too large: a report may have %d MiB", path, REPORT_MAX_MIB);
    XXH128_hash_t hash = XXH3_128bits(text.data, text.size);
    json_t *report = json_parse(text, 0);
    if (!report && errno == ENOMEM)
        return FAIL_MEMORY(error);
    bool ok = is_report(report)
                  ? check_report(drawing, file, report, error)
                  : may_pass_over(file, text) ||
                        FAIL(error, "%s is not a JSON report of rekey, or is damaged", path);
    if (ok && is_report(report) && !json_object_getn(drawing->seen, (char *)&hash, sizeof hash)) {
        struct timespec saved = file->fts_statp->st_mtim;
        ok = (json_object_setn_new_nocheck(drawing->seen, (char *)&hash, sizeof hash,
                                           json_true()) == 0 ||
              FAIL_MEMORY(error)) &&
             page_add(&drawing->page, json_incref(report), path,
                      (double)saved.tv_sec + (double)saved.tv_nsec / 1e9, error);
    }
    json_decref(report);
    return ok;
}

static bool take_entry(struct drawing *drawing, FTS *walk, FTSENT *entry, rekey_error *error) {
    bool named = entry->fts_level == FTS_ROOTLEVEL;
    if (stop_raised(drawing->request->stop))
        return FAIL_AS(error, REKEY_INTERRUPTED, "interrupted");
    if (!named && entry->fts_name[0] == '.') {
        fts_set(walk, entry, FTS_SKIP);
        return true;
    }
    errno = entry->fts_errno;
    if (errno)
        return FAIL_ERRNO(error, "cannot read %s", entry->fts_path);
    bool wanted = named ? !S_ISDIR(entry->fts_statp->st_mode)
                        : entry->fts_info == FTS_F &&
                              slice_ends_with(slice_of(entry->fts_name), SLICE(".json"));
    return !wanted || take_file(drawing, entry, error);
}

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool take_name(struct drawing *drawing, const char *name, rekey_error *error) {
    char *roots[] = {same_text(name, "-") ? "/dev/stdin" : (char *)name, NULL};
    FTS *walk = fts_open(roots, FTS_LOGICAL, by_name);
    if (!walk)
        return FAIL_ERRNO(error, "cannot read %s", name);
    bool ok = true;
    for (FTSENT *entry; ok && (errno = 0, entry = fts_read(walk));)
        ok = take_entry(drawing, walk, entry, error);
    ok = ok && (!errno || FAIL_ERRNO(error, "cannot read %s", name));
    fts_close(walk);
    return ok;
}

bool draw_reports(const struct draw_request *request, size_t *drawn, rekey_error *error) {
    struct drawing drawing = {request, .seen = json_object()};
    struct buffer *text = &drawing.text;
    bool ok = true;
    for (size_t i = 0; ok && i < request->count; i++)
        ok = take_name(&drawing, request->names[i], error);
    *drawn = vector_count(&drawing.page.runs);
    buffer_clear(text);
    ok = ok && (*drawn || FAIL(error, "there is no report in %s", request->names[0])) &&
         page_write(&drawing.page, text, error) &&
         (same_text(request->page, "-")
              ? file_write(STDOUT_FILENO, buffer_slice(text), "standard output", error)
              : side_file_replace(request->page, buffer_slice(text), error));
    page_free(&drawing.page);
    buffer_free(text);
    json_decref(drawing.seen);
    return ok;
}
