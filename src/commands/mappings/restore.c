/* The backup is read twice: to check it, and then to claim its mappings. The new store is an
 * unfinished copy until the last is durable, so any failure leaves one that nobody can use, and
 * that the same command carries on with. */
#include "commands/mappings/restore.h"

#include "commands/landmarks.h"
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

static bool blame_file(const struct restore *restore, bool ok, rekey_error *error) {
    if (!ok)
        error_blame(error, "%s: ", location_label(restore->file->input));
    return ok;
}

static bool start_reading(struct restore *restore, bool skims, rekey_error *error) {
    backup_reader_free(&restore->reader);
    restore->reader = (struct backup_reader){read_source, &restore->source, .skims = skims};
    return blame_file(restore, backup_read_start(&restore->reader, error), error);
}

static bool read_block(struct restore *restore, rekey_error *error) {
    return blame_file(restore, backup_read_block(&restore->reader, error), error);
}

/* ---- Checking ---- */

static bool check_identity(const struct restore *restore, rekey_error *error) {
    const char *identity = restore->reader.settings->identity,
               *expected = restore->choice->expect_identity;
    return !expected || strcasecmp(identity, expected) == 0 ||
           FAIL(error, "%s is a backup of the store %s, not of the expected %s",
                location_label(restore->file->input), identity, expected);
}

static bool check_backup(struct restore *restore, rekey_error *error) {
    struct progress *progress = restore->run->runtime->progress;
    progress_step(progress, "checking the backup", restore->source.input.facts.size);
    if (!start_reading(restore, true, error) || !check_identity(restore, error))
        return false;
    while (!restore->reader.ended) {
        if (!read_block(restore, error))
            return false;
        progress->step_done = restore->source.input.position;
    }
    restore->digest = restore->reader.digest;
    restore->file->rows.read = restore->digest.count;
    return run_report_digest(restore->run, restore->digest, error);
}

/* ---- Claiming ---- */

static bool settle(struct restore *restore, const struct mapping *wanted, size_t count,
                   rekey_error *error) {
    struct mapping settled[CLAIM_MAPPINGS];
    memcpy(settled, wanted, count * sizeof *wanted);
    struct progress *progress = restore->run->runtime->progress;
    struct progress_piece piece = {progress, &progress->step_done, count, .rows = count};
    progress_work_on(&piece);
    bool ok =
        (restore->was_finished ? store_find : store_claim)(restore->store, settled, count, error);
    progress_work_on(NULL);
    if (!ok)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!mapping_settled(&settled[i]) || !uuid_equal(&settled[i].uuid, &wanted[i].uuid))
            return FAIL(error,
                        "store %s exists, and has %s UUID for %s; a restore makes a new store, so "
                        "name another place, or move this one aside",
                        restore->choice->location, mapping_settled(&settled[i]) ? "another" : "no",
                        mapping_name(restore->store, &wanted[i]).text);
        restore->restored[wanted[i].kind]++;
    }
    progress_finish_piece(&piece);
    return true;
}

static bool claim_all(struct restore *restore, rekey_error *error) {
    uint64_t checksum = restore->reader.checksum;
    source_rewind(&restore->source, true);
    progress_step(restore->run->runtime->progress, "restoring", restore->digest.count);
    if (!start_reading(restore, false, error))
        return false;
    if (restore->reader.settings->kind_count > store_settings(restore->store)->kind_count)
        return FAIL(error,
                    "store %s exists, with fewer kinds; name another place, or move it aside",
                    restore->choice->location);
    while (!restore->reader.ended) {
        if (!read_block(restore, error))
            return false;
        size_t count = vector_count(&restore->reader.mappings);
        for (size_t done = 0; done < count; done += CLAIM_MAPPINGS)
            if (!settle(restore, restore->reader.mappings.items + done,
                        size_min(count - done, CLAIM_MAPPINGS), error))
                return false;
    }
    return restore->reader.checksum == checksum ||
           blame_file(restore, FAIL(error, "it changed while it was read"), error);
}

/* A store that was frozen has created nothing since, unless it was thawed or moved. */
static void tell_of_losses(const struct restore *restore) {
    const struct run *run = restore->run;
    rekey_error loss;
    if (!restore->reader.settings->frozen)
        runtime_remark(run->runtime,
                       "the store lacks any ID that was created after this backup, and would give "
                       "it a second UUID. Before it creates new IDs, run this for each translation "
                       "since the backup: rekey verify SOURCE TRANSLATED --id ... --repair");
    if (!landmarks_check(run, restore->choice->location, restore->store, &loss))
        runtime_say(run->runtime, "%s", loss.message);
}

static bool make_store(struct restore *restore, rekey_error *error) {
    struct run *run = restore->run;
    const char *location = restore->choice->location;
    if (!store_open_copy(location, restore->reader.settings, restore->digest,
                         &(struct store_options){.runtime = *run->runtime}, &restore->store,
                         error) ||
        !run_report_store(run, location, restore->store, error))
        return false;
    restore->was_finished = !store_settings(restore->store)->awaited;
    if (!claim_all(restore, error) ||
        !(restore->was_finished ? store_sync : store_finish_copy)(restore->store, error))
        return false;
    if (restore->was_finished)
        runtime_remark(run->runtime,
                       "store %s holds all of this backup already; nothing was changed", location);
    else
        tell_of_losses(restore);
    *(restore->was_finished ? &restore->file->rows.skipped : &restore->file->rows.written) =
        restore->digest.count;
    return run_report_kinds(run, restore->store, "held", restore->restored, error);
}

bool restore_store(struct run *run, const struct store_choice *choice, const char *path,
                   rekey_error *error) {
    struct run_file file = {.options = run->options};
    if (!location_parse(path, LOCATION_STDIN, &file.input, error))
        return false;
    file.input_name = path_name(location_label(file.input));
    if (!file_list_add_file(&run->list, file, run->destination, error) ||
        !run_begin_on(run, file.input_name, error))
        return false;

    struct restore restore = {run, choice, .file = run->list.files.items};
    bool ok = source_open(&restore.source, file.input, NULL, run->runtime, error) &&
              check_backup(&restore, error) &&
              (run->options->dry_run || make_store(&restore, error));
    if (ok)
        restore.file->outcome = OUTCOME_OK;
    backup_reader_free(&restore.reader);
    source_close(&restore.source);
    run_close_store(run, restore.store);
    return ok;
}
