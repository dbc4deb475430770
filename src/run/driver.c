/* Threads take files from one queue. A small file is done by its thread alone, and many are under
 * way, since their time goes in waiting for syncs and replies. A large one waits for the pool, and
 * with it the memory for large chunks; it gives the pool up before it is published. */
#include "run/driver.h"

#include "base/threads.h"

#include <unistd.h>

#define SMALL_FILE_BYTES (128 * KIB)

struct driver {
    struct run *run;
    const struct file_work *work;
    struct file_range queue;
    atomic_size_t next;
    pthread_mutex_t pool;
};

static bool should_go_on(const struct driver *driver) {
    return !driver->run->halted && !stop_raised(driver->run->runtime->stop);
}

static bool halt_if_busy(struct driver *driver, const rekey_error *error) {
    if (error->status == REKEY_TRY_LATER)
        driver->run->halted = true;
    return false;
}

/* A file that has waited for the pool does not wait out the same failure again. */
static bool work_on(struct driver *driver, struct open_file *open, bool *started,
                    rekey_error *error) {
    bool large = !reader_is_shorter_than(open->reader, SMALL_FILE_BYTES);
    if (large)
        pthread_mutex_lock(&driver->pool);
    open->pool = (struct pool){driver->run->runtime, large ? open->file->options->threads : 0,
                               open->file->options->chunk_bytes};
    *started = should_go_on(driver);
    bool ok = !*started || driver->work->work(driver->work->context, open, error) ||
              halt_if_busy(driver, error);
    if (large)
        pthread_mutex_unlock(&driver->pool);
    return ok;
}

static bool add_checksum(struct run_file *file, const char *key, struct checksum_text checksum,
                         rekey_error *error) {
    return !*checksum.text || run_file_add_detail(file, key, json_string(checksum.text), error);
}

static bool add_sizes(const struct open_file *open, rekey_error *error) {
    struct input *input = reader_input(open->reader);
    return run_file_add_detail(open->file, "input_bytes", json_integer((json_int_t)input->position),
                               error) &&
           add_checksum(open->file, "input_sha256", checksum_finish(&input->checksum), error) &&
           (!open->output ||
            (run_file_add_detail(open->file, "output_bytes",
                                 json_integer((json_int_t)output_size(open->output)), error) &&
             add_checksum(open->file, "output_sha256", output_checksum(open->output), error)));
}

/* Rows that are left out are saved before the output appears, and earlier ones removed only after.
 */
static bool publish(struct driver *driver, struct open_file *open, rekey_error *error) {
    struct run_file *file = open->file;
    struct terms terms = driver->work->terms;
    if (!rejects_save(&open->rejects, error))
        return false;
    if (open->output && !output_publish(open->output, error))
        return halt_if_busy(driver, error);
    file->rows.written = row_counts_good(file->rows);
    file->outcome = rejects_count(&open->rejects) || open->findings ? OUTCOME_REJECTS : OUTCOME_OK;
    if (!add_sizes(open, error))
        return false;
    return !terms.purpose || file->options->dry_run ||
           (rejects_replace_earlier(&open->rejects, error) &&
            (file->outcome != OUTCOME_OK || receipt_write(file, reader_input(open->reader)->facts,
                                                          terms, driver->run->runtime, error)));
}

static bool work_and_publish(struct driver *driver, struct open_file *open, rekey_error *error) {
    bool started;
    if (work_on(driver, open, &started, error))
        return !started || publish(driver, open, error);
    rekey_error unsaved;
    if (error->status != REKEY_INTERRUPTED && !rejects_save(&open->rejects, &unsaved))
        runtime_say(driver->run->runtime, "%s", unsaved.message);
    return false;
}

static bool work_and_account(struct driver *driver, struct open_file *open, rekey_error *error) {
    struct rejects *rejects = &open->rejects;
    rejects_init(rejects, open->file, open->file->target ^ driver->work->terms.purpose,
                 reader_layout(open->reader), driver->run->runtime);
    bool ok = work_and_publish(driver, open, error);
    for (size_t i = 0; i < vector_count(&rejects->causes); i++)
        ok = run_count(driver->run, "rejects", rejects->causes.items[i].cause,
                       rejects->causes.items[i].rows, KEEP_FIRST(ok, error)) &&
             ok;
    rejects_close(rejects);
    return ok;
}

static bool drive_file(struct driver *driver, struct run_file *file, rekey_error *error) {
    struct run *run = driver->run;
    if (file->obstacle)
        return FAIL(error, "%s: %s", file->input.text, file->obstacle);
    struct open_file open = {file, .reader = file->reader};
    file->reader = NULL;
    bool writes = driver->work->output.mode && !file->options->dry_run;
    bool ok =
        (!writes ||
         run_open_output(run, file->output, driver->work->output, &open.output, error)) &&
        (open.reader ||
         reader_open(file->input, &file->options->reading, run->runtime, &open.reader, error)) &&
        (!run->options->checksums || checksum_start(&reader_input(open.reader)->checksum, error)) &&
        work_and_account(driver, &open, error);
    reader_close(open.reader);
    output_close(open.output);
    return ok;
}

static void *drive_files(void *context) {
    struct driver *driver = context;
    size_t count = (size_t)(driver->queue.end - driver->queue.begin);
    for (size_t next; should_go_on(driver) && (next = driver->next++) < count;) {
        struct run_file *file = driver->queue.begin + next;
        rekey_error failure;
        if (file->outcome == OUTCOME_NOT_STARTED && !drive_file(driver, file, &failure))
            run_file_failed(file, driver->run->runtime, &failure);
    }
    return NULL;
}

bool driver_run(struct run *run, struct file_range files, const struct file_work *work,
                rekey_error *error) {
    if (run->options->resume && work->terms.purpose &&
        !receipts_skip_finished(files, OUTCOME_NOT_STARTED, work->terms, run->runtime, error))
        return false;
    size_t to_do = 0;
    for (const struct run_file *file = files.begin; file < files.end; file++) {
        to_do += file->outcome == OUTCOME_NOT_STARTED;
        run->runtime->progress->bytes_total +=
            file->outcome == OUTCOME_NOT_STARTED ? file->facts.size : 0;
    }
    if (to_do && work->prepare && !work->prepare(work->context, files, error))
        return false;

    /* Each file holds a few descriptors, and most of the limit is left for connections. */
    size_t at_once = work->side_by_side ? size_min(64, (size_t)sysconf(_SC_OPEN_MAX) / 16) : 1;
    struct driver driver = {run, work, files, .pool = PTHREAD_MUTEX_INITIALIZER};
    threads_share(size_min(to_do, at_once), drive_files, &driver);
    for (const struct run_file *file = files.begin; file < files.end; file++)
        if (file->outcome == OUTCOME_NOT_STARTED || file->outcome == OUTCOME_FAILED)
            return stop_check(run->runtime->stop, error);
    return true;
}
