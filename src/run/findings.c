#include "run/findings.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    SAID_MAX = 20
};

static struct work_files log_of(const struct run *run) {
    return (struct work_files){run->runtime->work_dir, run->report.name.text, {"log"}};
}

bool findings_begin(struct findings *findings, struct run *run, const char *subject,
                    rekey_error *error) {
    *findings = (struct findings){run, PROBLEMS_INIT(run->runtime, SAID_MAX), {""}};
    struct work_files log = log_of(run);
    return run_begin_on(run, subject, error) &&
           work_files_path(&log, 0, WORK_PLAIN, 0, &findings->log_path, error);
}

bool findings_add(struct findings *findings, rekey_error *error, const char *format, ...) {
    char line[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    buffer_append_slice(&findings->problems.line, slice_of(escaped(line).text));
    return problems_add(&findings->problems, error);
}

static bool write_log(const void *context, size_t ending, const char *path, rekey_error *error) {
    (void)ending;
    const struct problems *problems = context;
    if (!spool_save(&problems->log, path, problems->runtime->stop, error))
        return false;
    if (problems->count > SAID_MAX)
        runtime_say(problems->runtime, "and %s more; all are listed in %s",
                    grouped(problems->count - SAID_MAX).text, path);
    return true;
}

bool findings_end(struct findings *findings, bool ok, rekey_error *error) {
    struct run *run = findings->run;
    struct work_files log = log_of(run);
    struct path displaced;
    run->findings |= findings_count(findings) > 0;
    if (findings_count(findings))
        ok = work_files_write(&log, run->report.owner, write_log, &findings->problems, &displaced,
                              KEEP_FIRST(ok, error)) &&
             ok;
    else
        ok = ok && work_files_remove(&log, run->report.owner, 0, error);
    problems_free(&findings->problems);
    return ok;
}
