/* Threads take files from one queue. A small file is done by its thread alone, and many are under
 * way, since their time goes in waiting for syncs and replies. A large one waits for the pool, and
 * with it the memory for large chunks; it gives the pool up before it is published.
 *
 * The files of a set are opened one at a time, and all are published and accounted for at the end.
 */
#include "run/driver.h"

#include "base/threads.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define SMALL_FILE_BYTES (128 * KIB)

/* What must be remembered of a file in a set once it is closed. */
struct gathered_file {
    struct run_file *file;
    struct file_facts facts;
    uint64_t header_offset;
    size_t header_size;
    bool marked;
};

struct driver {
    struct run *run;
    const struct file_work *work;
    struct file_range queue;
    atomic_size_t next;
    pthread_mutex_t pool;
    struct terms terms;

    VECTOR(struct gathered_file) gathered;
    struct spool headers;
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

static bool add_input_size(const struct open_file *open, rekey_error *error) {
    struct input *input = reader_input(open->reader);
    return run_file_add_detail(open->file, "input_bytes", json_integer((json_int_t)input->position),
                               error) &&
           add_checksum(open->file, "input_sha256", checksum_finish(&input->checksum), error);
}

static bool add_output_size(const struct open_file *open, rekey_error *error) {
    return run_file_add_detail(open->file, "output_bytes",
                               json_integer((json_int_t)output_size(open->output)), error) &&
           add_checksum(open->file, "output_sha256", output_checksum(open->output), error);
}

/* Rows that are left out are saved before the output appears, and earlier ones removed only after.
 */
static bool publish(struct driver *driver, struct open_file *open, struct file_facts input,
                    rekey_error *error) {
    const struct file_work *work = driver->work;
    struct run_file *file = open->file;
    if (!rejects_save(&open->rejects, error))
        return false;
    if (open->output && !output_publish(open->output, error))
        return halt_if_busy(driver, error);
    file->rows.written = row_counts_good(file->rows);
    file->outcome = rejects_count(&open->rejects) || open->findings ? OUTCOME_REJECTS : OUTCOME_OK;
    if ((open->output && !add_output_size(open, error)) ||
        (work->published && !work->published(work->context, open, error)))
        return false;
    return !driver->terms.purpose || file->options->dry_run ||
           (rejects_replace_earlier(&open->rejects, error) &&
            (file->outcome != OUTCOME_OK || work->never_skipped ||
             receipt_write(file, input, driver->terms, driver->run->runtime, error)));
}

static void start_rejects(const struct driver *driver, struct open_file *open,
                          const struct layout *layout) {
    rejects_init(&open->rejects, open->file, open->file->target ^ driver->terms.purpose, layout,
                 driver->run->runtime);
}

/* Passes on `ok`, the outcome of the work, and keeps its error if that is false. */
static bool publish_and_account(struct driver *driver, struct open_file *open,
                                struct file_facts input, bool ok, rekey_error *error) {
    struct rejects *rejects = &open->rejects;
    rekey_error unsaved;
    if (ok)
        ok = publish(driver, open, input, error);
    else if (error->status != REKEY_INTERRUPTED && !rejects_save(rejects, &unsaved))
        runtime_say(driver->run->runtime, "%s", unsaved.message);
    for (size_t i = 0; i < vector_count(&rejects->causes); i++)
        ok = run_count(driver->run, "rejects", rejects->causes.items[i].cause,
                       rejects->causes.items[i].rows, KEEP_FIRST(ok, error)) &&
             ok;
    return ok;
}

static bool remember(struct driver *driver, const struct open_file *open, rekey_error *error) {
    const struct csv_header *header = &reader_layout(open->reader)->header;
    struct gathered_file member = {open->file, reader_input(open->reader)->facts,
                                   spool_size(&driver->headers), header->bytes.size,
                                   header->marked};
    if (!spool_append(&driver->headers, buffer_slice(&header->bytes), error))
        return false;
    vector_push(&driver->gathered, member);
    return vector_check(&driver->gathered, error);
}

static bool work_and_account(struct driver *driver, struct open_file *open, rekey_error *error) {
    bool started;
    start_rejects(driver, open, reader_layout(open->reader));
    bool ok = work_on(driver, open, &started, error) && (!started || add_input_size(open, error));
    if (started && driver->work->finish)
        ok = remember(driver, open, KEEP_FIRST(ok, error)) && ok;
    else if (started)
        ok = publish_and_account(driver, open, reader_input(open->reader)->facts, ok, error);
    rejects_close(&open->rejects);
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

/* ---- Sets ---- */

static bool finish_set(struct driver *driver, rekey_error *error) {
    if (!stop_check(driver->run->runtime->stop, error))
        return false;
    for (const struct run_file *file = driver->queue.begin; file < driver->queue.end; file++)
        if (file->outcome == OUTCOME_FAILED)
            return FAIL_AS(error, file->failure,
                           "the inputs are one set of rows, so none is used without %s",
                           location_label(file->input));
    return driver->work->finish(driver->work->context, error) || halt_if_busy(driver, error);
}

/* As publish_and_account(). */
static bool account_for_member(struct driver *driver, const struct gathered_file *member, bool ok,
                               rekey_error *error) {
    struct layout layout = {.name = location_label(member->file->input),
                            .header.marked = member->marked};
    struct open_file open = {.file = member->file};
    char *header = buffer_extend(&layout.header.bytes, member->header_size);
    rekey_error *first = KEEP_FIRST(ok, error);
    start_rejects(driver, &open, &layout);
    ok = buffer_check(&layout.header.bytes, first) &&
         spool_read(&driver->headers, member->header_offset, header, member->header_size, first) &&
         driver->work->add_rejects(driver->work->context, &open.rejects, first) && ok;
    ok = publish_and_account(driver, &open, member->facts, ok, error);
    rejects_close(&open.rejects);
    buffer_free(&layout.header.bytes);
    return ok;
}

/* A failure of the whole set is said once. */
static void conclude_set(struct driver *driver) {
    const struct runtime *runtime = driver->run->runtime, silent = {0};
    rekey_error shared = {0};
    bool finished = finish_set(driver, &shared), said = false;
    for (size_t i = 0; i < vector_count(&driver->gathered); i++) {
        const struct gathered_file *member = &driver->gathered.items[i];
        rekey_error failure = shared;
        if (account_for_member(driver, member, finished, &failure) ||
            member->file->outcome == OUTCOME_FAILED)
            continue;
        run_file_failed(member->file, said ? &silent : runtime, &failure);
        said = !finished;
    }
}

static struct terms terms_of_set(struct terms terms, struct file_range files) {
    for (const struct run_file *file = files.begin; file < files.end; file++) {
        char member[40];
        snprintf(member, sizeof member, "%" PRIx64 " %" PRIx64, file->target, file->facts.version);
        terms_add(&terms, "member", member);
    }
    return terms;
}

static void skip_all_or_none(struct file_range files) {
    bool all = true;
    for (const struct run_file *file = files.begin; file < files.end; file++)
        all &= file->outcome != OUTCOME_NOT_STARTED;
    for (struct run_file *file = files.begin; !all && file < files.end; file++)
        if (file->outcome == OUTCOME_SKIPPED)
            file->outcome = OUTCOME_NOT_STARTED;
}

/* ---- The whole ---- */

bool driver_run(struct run *run, struct file_range files, const struct file_work *work,
                rekey_error *error) {
    struct terms terms = work->finish ? terms_of_set(work->terms, files) : work->terms;
    if (run->options->resume && terms.purpose && !work->never_skipped &&
        !receipts_skip_finished(files, OUTCOME_NOT_STARTED, terms, run->runtime, error))
        return false;
    if (work->finish)
        skip_all_or_none(files);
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
    struct driver driver = {run,
                            work,
                            files,
                            .pool = PTHREAD_MUTEX_INITIALIZER,
                            .terms = terms,
                            .headers = SPOOL_IN(run->runtime->work_dir)};
    threads_share(size_min(to_do, at_once), drive_files, &driver);
    if (to_do && work->finish)
        conclude_set(&driver);
    vector_free(&driver.gathered);
    spool_free(&driver.headers);
    for (const struct run_file *file = files.begin; file < files.end; file++)
        if (file->outcome == OUTCOME_NOT_STARTED || file->outcome == OUTCOME_FAILED)
            return stop_check(run->runtime->stop, error);
    return true;
}
