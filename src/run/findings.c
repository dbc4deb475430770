#include "run/findings.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    SAID_MAX = 20,
    LINE_MAX_BYTES = 2 * PATH_MAX
};

bool findings_begin(struct findings *findings, struct run *run, const char *subject,
                    const char *job, rekey_error *error) {
    const char *folder = run->runtime->work_dir;
    *findings = (struct findings){.run = run, .log = SPOOL_IN(folder)};
    struct path name;
    return path_format(&name, error, "%s.%s", subject, job) &&
           path_format(&findings->log_path, error, "%s/%s.log", folder, name.text) &&
           run_begin(run, name.text, error);
}

bool findings_add(struct findings *findings, rekey_error *error, const char *format, ...) {
    char line[LINE_MAX_BYTES], escaped[LINE_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_escape(slice_of(line), escaped, sizeof escaped);
    if (++findings->count <= SAID_MAX)
        runtime_say(findings->run->runtime, "%s", escaped);
    return spool_append(&findings->log, slice_of(escaped), error) &&
           spool_append(&findings->log, SLICE("\n"), error);
}

static bool save(const struct findings *findings, rekey_error *error) {
    struct run *run = findings->run;
    if (!spool_save(&findings->log, findings->log_path.text, run->runtime->stop, error))
        return false;
    if (findings->count > SAID_MAX) {
        char line[LINE_MAX_BYTES];
        snprintf(line, sizeof line, "and %s more; all are listed in %s",
                 grouped(findings->count - SAID_MAX).text, findings->log_path.text);
        runtime_say(run->runtime, "%s", line);
    }
    return true;
}

bool findings_end(struct findings *findings, bool ok, rekey_error *error) {
    rekey_error lesser;
    if (findings->count)
        ok = save(findings, ok ? error : &lesser) && ok;
    else
        ok = ok && file_remove(findings->log_path.text, error);
    findings->run->findings = findings->count > 0;
    spool_free(&findings->log);
    return ok;
}
