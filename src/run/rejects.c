#include "run/rejects.h"

#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    SAID_MAX = 5
};

void rejects_init(struct rejects *rejects, struct run *run, const struct run_file *file,
                  const struct reader *reader) {
    *rejects = (struct rejects){.run = run,
                                .file = file,
                                .reader = reader,
                                .rows = SPOOL_IN(run->runtime->work_dir),
                                .log = SPOOL_IN(run->runtime->work_dir)};
    text_escape(slice_of(reader_name(reader)), rejects->name, sizeof rejects->name);
}

static bool add_header(struct rejects *rejects, rekey_error *error) {
    const struct reader *reader = rejects->reader;
    /* Converted rows are UTF-8. The mark says so when they come back with the same --encoding. */
    bool marked = reader->header.marked || reader->chunker.source.encoding;
    return (!marked || spool_append(&rejects->rows, BYTE_ORDER_MARK, error)) &&
           spool_append(&rejects->rows, buffer_slice(&reader->header.bytes), error);
}

bool rejects_add(struct rejects *rejects, uint64_t line, struct slice row, struct slice reason,
                 rekey_error *error) {
    if (!rejects->count && !add_header(rejects, error))
        return false;
    struct buffer *entry = &rejects->line;
    buffer_clear(entry);
    buffer_printf(entry, "%s:%" PRIu64 ": ", rejects->name, line);
    buffer_append_slice(entry, reason);
    if (++rejects->count <= SAID_MAX && !entry->failed)
        runtime_say(rejects->run->runtime, "%s", buffer_string(entry));
    buffer_append_slice(entry, SLICE("\n"));
    return buffer_check(entry, error) && spool_append(&rejects->log, buffer_slice(entry), error) &&
           spool_append(&rejects->rows, row, error);
}

bool rejects_doom_file(const struct rejects *rejects, uint64_t bad) {
    struct reject_limit limit = rejects->run->options->max_rejects;
    return limit.percent <= 0 && bad > limit.rows;
}

bool rejects_are_enough(const struct rejects *rejects, uint64_t bad) {
    return !rejects->run->options->dry_run && bad >= REJECTS_LISTED_MAX &&
           rejects_doom_file(rejects, bad);
}

bool rejects_path(const struct run *run, const struct run_file *file, const char *extension,
                  struct path *path, rekey_error *error) {
    return path_format(path, error, "%s/%s.rejects.%s", run->runtime->work_dir, file->name,
                       extension);
}

bool rejects_judge(const struct rejects *rejects, uint64_t bad, uint64_t good, bool complete,
                   rekey_error *error) {
    double percent = rejects->run->options->max_rejects.percent;
    bool too_many = rejects_doom_file(rejects, bad) ||
                    (percent > 0 && (double)bad * 100 > percent * (double)(bad + good));
    if (!bad || (good && !too_many))
        return true;
    struct path log;
    if (!rejects_path(rejects->run, rejects->file, "log", &log, error))
        return false;
    return FAIL(error, "%s: %s%s bad row%s%s (see %s); %s", rejects->name,
                complete ? "" : "at least ", grouped(bad).text, plural(bad),
                good ? "" : " and no good one", log.text,
                good ? "mend the file, or set such rows aside with a higher --max-rejects"
                     : "check the file and the options");
}

static bool save(const struct rejects *rejects, const struct spool *spool, const char *extension,
                 rekey_error *error) {
    struct path path;
    return rejects_path(rejects->run, rejects->file, extension, &path, error) &&
           (rejects->count ? spool_save(spool, path.text, rejects->run->runtime->stop, error)
                           : file_remove(path.text, error));
}

static bool say_where_saved(struct rejects *rejects, rekey_error *error) {
    struct path rows;
    if (!rejects_path(rejects->run, rejects->file, "csv", &rows, error))
        return false;
    buffer_clear(&rejects->line);
    buffer_printf(&rejects->line,
                  "%s: bad rows are saved in %s, and the reasons in the .log beside it",
                  rejects->name, rows.text);
    runtime_say(rejects->run->runtime, "%s", buffer_string(&rejects->line));
    return buffer_check(&rejects->line, error);
}

bool rejects_save(struct rejects *rejects, rekey_error *error) {
    return save(rejects, &rejects->rows, "csv", error) &&
           save(rejects, &rejects->log, "log", error) &&
           (!rejects->count || say_where_saved(rejects, error));
}

/* Each line of a log starts with the name of its input. */
static bool is_foreign_log(const struct rejects *rejects, const char *path) {
    FILE *log = fopen(path, "re");
    if (!log)
        return errno != ENOENT;
    char start[sizeof rejects->name];
    size_t length = strlen(rejects->name);
    bool ours = fread(start, length + 1, 1, log) && memcmp(start, rejects->name, length) == 0 &&
                start[length] == ':';
    (void)fclose(log);
    return !ours;
}

static bool move_aside(const struct rejects *rejects, const char *extension, struct path *aside,
                       rekey_error *error) {
    struct path path;
    return rejects_path(rejects->run, rejects->file, extension, &path, error) &&
           path_format(aside, error, "%s/%s.earlier.rejects.%s", rejects->run->runtime->work_dir,
                       rejects->file->name, extension) &&
           (rename(path.text, aside->text) == 0 || errno == ENOENT ||
            FAIL_ERRNO(error, "cannot write %s", aside->text));
}

bool rejects_keep_foreign(const struct rejects *rejects, rekey_error *error) {
    struct path log, rows;
    if (!rejects_path(rejects->run, rejects->file, "log", &log, error))
        return false;
    if (!is_foreign_log(rejects, log.text))
        return true;
    if (!move_aside(rejects, "csv", &rows, error) || !move_aside(rejects, "log", &log, error))
        return false;
    runtime_remark(rejects->run->runtime,
                   "the rows that an earlier run rejected under the name %s are now in %s",
                   rejects->file->name, rows.text);
    return true;
}

void rejects_free(struct rejects *rejects) {
    spool_free(&rejects->rows);
    spool_free(&rejects->log);
    buffer_free(&rejects->line);
}

void bad_rows_add(struct bad_rows *list, uint64_t line, struct slice bytes) {
    struct bad_row row = {line, bytes, list->reasons.size};
    buffer_append(&list->rows, &row, sizeof row);
}

struct slice bad_rows_reason(const struct bad_rows *list, size_t index) {
    const struct bad_row *rows = (const struct bad_row *)list->rows.data;
    return slice_from(slice_head(buffer_slice(&list->reasons), rows[index].reason_end),
                      index ? rows[index - 1].reason_end : 0);
}

void bad_rows_clear(struct bad_rows *list) {
    buffer_clear(&list->rows);
    buffer_clear(&list->reasons);
}

void bad_rows_free(struct bad_rows *list) {
    buffer_free(&list->rows);
    buffer_free(&list->reasons);
}

bool rejects_take(struct rejects *rejects, const struct bad_rows *list, rekey_error *error) {
    if (!buffer_check(&list->rows, error) || !buffer_check(&list->reasons, error))
        return false;
    const struct bad_row *rows = (const struct bad_row *)list->rows.data;
    for (size_t i = 0; i < bad_rows_count(list) && !rejects_have_enough(rejects); i++)
        if (!rejects_add(rejects, rows[i].line, rows[i].bytes, bad_rows_reason(list, i), error))
            return false;
    return true;
}
