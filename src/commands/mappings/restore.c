/* The backup is read twice: to check it, and then to claim its mappings. The new store is an
 * unfinished copy until the last is durable, so any failure leaves one that nobody can use, and
 * that the same command carries on with. */
#include "commands/mappings/restore.h"

#include "commands/mappings/mapping_list.h"
#include "io/source.h"
#include "store/backup_file.h"

enum {
    CLAIM_MAPPINGS = 2048
};

struct restore {
    struct run *run;
    const struct store_choice *choice;
    struct run_file *file;
    struct source source;
    struct backup_reader reader;
    struct mapping_digest digest;
    struct rekey_store *store;
    bool was_finished; /* so the store is only held against the backup */
    uint64_t restored[KINDS_MAX];
};

static bool read_source(void *source, struct buffer *bytes, size_t size, rekey_error *error) {
    return source_read(source, bytes, size, error);
}

static bool blame_file(const struct restore *job, bool ok, rekey_error *error) {
    if (!ok && error->status != REKEY_INTERRUPTED)
        error_prefix(error, "%s: ", location_label(job->file->input));
    return ok;
}

static bool start_reading(struct restore *job, bool skims, rekey_error *error) {
    backup_reader_free(&job->reader);
    job->reader = (struct backup_reader){read_source, &job->source, .skims = skims};
    return blame_file(job, backup_read_start(&job->reader, error), error);
}

static bool read_block(struct restore *job, rekey_error *error) {
    return blame_file(job, backup_read_block(&job->reader, error), error);
}

/* ---- Checking ---- */

static bool check_identity(const struct restore *job, rekey_error *error) {
    const char *identity = job->reader.settings->identity, *expected = job->choice->expect_identity;
    return !expected || strcasecmp(identity, expected) == 0 ||
           FAIL(error, "%s is a backup of the store %s, not of the expected %s",
                location_label(job->file->input), identity, expected);
}

static bool check_backup(struct restore *job, rekey_error *error) {
    struct progress *progress = job->run->runtime->progress;
    progress_step(progress, "checking the backup", job->source.input.facts.size);
    if (!start_reading(job, true, error) || !check_identity(job, error))
        return false;
    while (!job->reader.ended) {
        if (!read_block(job, error))
            return false;
        progress->step_done = job->source.input.position;
    }
    job->digest = job->reader.digest;
    job->file->rows.read = job->digest.count;
    return run_report_digest(job->run, job->digest, error);
}

/* ---- Claiming ---- */

static bool settle(struct restore *job, const struct mapping *wanted, size_t count,
                   rekey_error *error) {
    struct mapping settled[CLAIM_MAPPINGS];
    memcpy(settled, wanted, count * sizeof *wanted);
    struct progress *progress = job->run->runtime->progress;
    struct progress_piece piece = {progress, &progress->step_done, count, .rows = count};
    progress_work_on(&piece);
    bool ok = (job->was_finished ? store_find : store_claim)(job->store, settled, count, error);
    progress_work_on(NULL);
    if (!ok)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!mapping_settled(&settled[i]) || !uuid_equal(&settled[i].uuid, &wanted[i].uuid))
            return FAIL(error,
                        "store %s exists, and has %s UUID for %s; a restore makes a new store, so "
                        "name another place, or move this one aside",
                        job->choice->location, mapping_settled(&settled[i]) ? "another" : "no",
                        mapping_name(job->store, &wanted[i]).text);
        job->restored[wanted[i].kind]++;
    }
    progress_finish_piece(&piece);
    return true;
}

static bool claim_all(struct restore *job, rekey_error *error) {
    uint64_t checksum = job->reader.checksum;
    source_rewind(&job->source, true);
    progress_step(job->run->runtime->progress, "restoring", job->digest.count);
    if (!start_reading(job, false, error))
        return false;
    if (job->reader.settings->kind_count > store_settings(job->store)->kind_count)
        return FAIL(error,
                    "store %s exists, with fewer kinds; name another place, or move it aside",
                    job->choice->location);
    while (!job->reader.ended) {
        if (!read_block(job, error))
            return false;
        size_t count = vector_count(&job->reader.mappings);
        for (size_t done = 0; done < count; done += CLAIM_MAPPINGS)
            if (!settle(job, job->reader.mappings.items + done,
                        size_min(count - done, CLAIM_MAPPINGS), error))
                return false;
    }
    return job->reader.checksum == checksum ||
           blame_file(job, FAIL(error, "it changed while it was read"), error);
}

static bool make_store(struct restore *job, rekey_error *error) {
    struct run *run = job->run;
    const char *location = job->choice->location;
    if (!store_open_copy(location, job->reader.settings, job->digest,
                         &(struct store_options){.runtime = *run->runtime}, &job->store, error) ||
        !run_report_store(run, location, job->store, error))
        return false;
    job->was_finished = !store_settings(job->store)->awaited;
    if (!claim_all(job, error) ||
        !(job->was_finished ? store_sync : store_finish_copy)(job->store, error))
        return false;
    if (job->was_finished)
        runtime_remark(run->runtime,
                       "store %s holds all of this backup already; nothing was changed", location);
    *(job->was_finished ? &job->file->rows.skipped : &job->file->rows.written) = job->digest.count;
    return report_by_kind(run, job->store, "held", job->restored, error);
}

bool restore_store(struct run *run, const struct store_choice *choice, const char *path,
                   rekey_error *error) {
    struct run_file file = {.options = run->options};
    struct path name;
    if (!location_parse(path, LOCATION_STDIN, &file.input, error))
        return false;
    file.input_name = path_name(location_label(file.input));
    if (!file_list_add_file(&run->list, file, run->destination, error) ||
        !path_format(&name, error, "%s.%s", file.input_name, run->command) ||
        !run_begin(run, name.text, error))
        return false;

    struct restore job = {run, choice, .file = run->list.files.items};
    bool ok = source_open(&job.source, file.input, NULL, run->runtime, error) &&
              check_backup(&job, error) && (run->options->dry_run || make_store(&job, error));
    if (ok)
        job.file->outcome = OUTCOME_OK;
    backup_reader_free(&job.reader);
    source_close(&job.source);
    run_close_store(run, job.store);
    return ok;
}
