#include "run/rejects.h"

#include "base/text.h"
#include "io/source.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    SAID_MAX = 5,
    LISTED_MAX = 1000 /* of a file that has failed */
};

void rejects_init(struct rejects *rejects, const struct run_file *file, uint64_t owner,
                  const struct layout *layout, const struct runtime *runtime) {
    *rejects = (struct rejects){file, owner, layout, PROBLEMS_INIT(runtime, SAID_MAX),
                                .rows = SPOOL_IN(runtime->work_dir)};
    text_escape(slice_of(layout->name), rejects->name, sizeof rejects->name);
}

static struct work_files files_of(const struct rejects *rejects) {
    return rejects_files(rejects->problems.runtime->work_dir, rejects->file);
}

/* Of a run that is dry, has failed, or has yet to publish. */
static uint64_t provisional_owner(const struct rejects *rejects) {
    return work_owner(rejects->owner, "provisional");
}

static bool add_header(struct rejects *rejects, rekey_error *error) {
    const struct csv_header *header = &rejects->layout->header;
    /* Converted rows are UTF-8. The mark says so when they come back with the same --encoding. */
    bool marked = header->marked || rejects->file->options->reading.encoding;
    return (!marked || spool_append(&rejects->rows, BYTE_ORDER_MARK, error)) &&
           spool_append(&rejects->rows, buffer_slice(&header->bytes), error);
}

static void count_cause(struct rejects *rejects, const char *cause) {
    for (size_t i = 0; i < vector_count(&rejects->causes); i++) {
        if (rejects->causes.items[i].cause == cause) {
            rejects->causes.items[i].rows++;
            return;
        }
    }
    vector_push(&rejects->causes, {cause, 1});
}

bool rejects_add(struct rejects *rejects, const struct bad_row *row, struct slice reason,
                 rekey_error *error) {
    if (!rejects_count(rejects) && !add_header(rejects, error))
        return false;
    if (rejects->observe && !rejects->observe(rejects->observer, row, error))
        return false;
    count_cause(rejects, row->cause);
    buffer_printf(&rejects->problems.line, "%s:%" PRIu64 ": ", rejects->name, row->line);
    buffer_append_slice(&rejects->problems.line, reason);
    return problems_add(&rejects->problems, error) &&
           spool_append(&rejects->rows, row->bytes, error) && vector_check(&rejects->causes, error);
}

bool rejects_take(struct rejects *rejects, const struct triage *triage, rekey_error *error) {
    bool ok = triage_check(triage, error);
    for (size_t i = 0; ok && i < vector_count(&triage->bad_rows) &&
                       !(rejects_count(rejects) >= LISTED_MAX && rejects_are_enough(rejects));
         i++)
        ok = rejects_add(rejects, &triage->bad_rows.items[i],
                         triage_reason(triage, &triage->bad_rows.items[i]), error);
    return ok;
}

bool rejects_are_too_many(const struct rejects *rejects) {
    struct reject_limit limit = rejects->file->options->max_rejects;
    return limit.percent <= 0 && rejects->file->rows.rejected > limit.rows;
}

bool rejects_are_enough(const struct rejects *rejects) {
    return !rejects->file->options->dry_run && rejects->file->rows.rejected >= LISTED_MAX &&
           rejects_are_too_many(rejects);
}

bool rejects_judge(const struct rejects *rejects, bool complete, rekey_error *error) {
    uint64_t bad = rejects->file->rows.rejected, good = row_counts_good(rejects->file->rows);
    double percent = rejects->file->options->max_rejects.percent;
    bool too_many = rejects_are_too_many(rejects) ||
                    (percent > 0 && (double)bad * 100 > percent * (double)(bad + good));
    struct expected_rows expected = rejects->file->options->expected_rows;
    if (complete && expected.given && expected.count != bad + good)
        return FAIL(error, "%s: it has %s, and not the %s of --expect-rows; is it cut off?",
                    rejects->name, counted(bad + good, "row").text, grouped(expected.count).text);
    if (!bad || (good && !too_many))
        return true;
    struct work_files files = files_of(rejects);
    struct path log;
    return work_files_path(&files, 1, WORK_PLAIN, 0, &log, error) &&
           FAIL(error, "%s: %s%s%s (see %s); %s", rejects->name, complete ? "" : "at least ",
                counted(bad, "bad row").text, good ? "" : " and no good one", log.text,
                good ? "mend the file, or set such rows aside with a higher --max-rejects"
                     : "check the file and the options");
}

static bool write_file(const void *context, size_t ending, const char *path, rekey_error *error) {
    const struct rejects *rejects = context;
    const struct runtime *runtime = rejects->problems.runtime;
    if (!spool_save(ending ? &rejects->problems.log : &rejects->rows, path, runtime->stop, error))
        return false;
    if (!ending)
        runtime_say(runtime, "%s: bad rows are saved in %s, and the reasons in the .log beside it",
                    rejects->name, path);
    return true;
}

bool rejects_save(struct rejects *rejects, rekey_error *error) {
    struct work_files files = files_of(rejects);
    return !rejects_count(rejects) ||
           work_files_write(&files, provisional_owner(rejects), write_file, rejects,
                            &rejects->displaced, error);
}

bool rejects_replace_earlier(const struct rejects *rejects, rekey_error *error) {
    struct work_files files = files_of(rejects);
    return (rejects_count(rejects) ||
            work_files_remove(&files, provisional_owner(rejects), 0, error)) &&
           work_files_remove(&files, rejects->owner, provisional_owner(rejects), error);
}

void rejects_close(struct rejects *rejects) {
    if (*rejects->displaced.text && access(rejects->displaced.text, F_OK) == 0)
        runtime_say(rejects->problems.runtime,
                    "the rows that an earlier run rejected under the name %s are now in %s",
                    rejects->file->name, rejects->displaced.text);
    problems_free(&rejects->problems);
    spool_free(&rejects->rows);
    vector_free(&rejects->causes);
}
