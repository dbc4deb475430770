#include "run/report_file.h"

#include "io/atomic_file.h"
#include "io/output.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static struct work_files files_of(const struct report_file *report, const struct runtime *runtime) {
    return (struct work_files){runtime->work_dir, report->name.text, {report->ending}};
}

bool report_file_name(struct report_file *report, const char *name,
                      const struct run_options *options, const struct runtime *runtime,
                      rekey_error *error) {
    if (!path_format(&report->name, error, "%s", name ? name : ""))
        return false;
    if (options->report)
        return location_parse(options->report, LOCATION_STDOUT, &report->location, error);
    snprintf(report->ending, sizeof report->ending,
             options->shard.count ? "report-%u-of-%u.json" : "report.json", options->shard.index,
             options->shard.count);
    struct work_files files = files_of(report, runtime);
    report->location = (struct location){LOCATION_PATH, report->path.text};
    return work_files_path(&files, 0, WORK_PLAIN, 0, &report->path, error);
}

/* A shared lock on this byte of the report's folder leaves nothing behind, unlike a lock file. */
static off_t byte_for(const struct report_file *report) {
    return (off_t)(work_owner(0, path_name(report->location.text)) >> 2);
}

bool report_file_reserve(struct report_file *report, const struct runtime *runtime,
                         rekey_error *error) {
    const char *path = report->location.text;
    if (!location_make_folder(report->location, error) ||
        !location_check_writable(report->location, runtime, error))
        return false;
    if (report->location.type != LOCATION_PATH)
        return true;
    report->folder = open(path_folder(path).text, O_RDONLY | O_CLOEXEC);
    if (report->folder < 0)
        return FAIL_ERRNO(error, "cannot write %s", path);
    file_try_lock(report->folder, F_RDLCK, byte_for(report));
    return true;
}

bool report_file_is_ours(const struct report_file *report) {
    return (report->got_lock && !report->refused_lock) || report->folder < 0 ||
           !file_locked_by_other(report->folder, byte_for(report));
}

static bool write_text(const void *text, size_t ending, const char *path, rekey_error *error) {
    (void)ending;
    return side_file_replace(path, *(const struct slice *)text, error);
}

bool report_file_write(const struct report_file *report, struct slice text,
                       const struct runtime *runtime, rekey_error *error) {
    struct work_files files = files_of(report, runtime);
    struct path displaced;
    return *report->ending
               ? work_files_write(&files, report->owner, write_text, &text, &displaced, error)
               : output_save(report->location, text, runtime, error);
}

void report_file_close(struct report_file *report) {
    if (report->folder >= 0)
        close(report->folder);
}
