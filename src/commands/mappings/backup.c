#include "commands/mappings/backup.h"

#include "commands/mappings/mapping_list.h"
#include "store/backup_file.h"

struct backup {
    struct run *run;
    struct rekey_store *store;
    struct findings findings;
    struct output *output;
    struct output_block block;
    struct backup_writer writer;
    uint64_t saved[KINDS_MAX];
};

static bool save_mapping(void *context, const struct mapping *mapping, rekey_error *error) {
    struct backup *job = context;
    job->saved[mapping->kind]++;
    return backup_write_mapping(&job->writer, mapping, error) &&
           (!job->block.plain.size || output_pack_and_write(job->output, &job->block, error));
}

static bool note_fault(void *context, const char *problem, rekey_error *error) {
    return findings_add(&((struct backup *)context)->findings, error, "left out of the backup: %s",
                        problem);
}

static bool write_backup(struct backup *job, rekey_error *error) {
    job->writer.bytes = &job->block.plain;
    return backup_write_start(&job->writer, store_settings(job->store), error) &&
           store_scan(job->store, &(struct store_visitor){save_mapping, note_fault, job}, error) &&
           backup_write_end(&job->writer, error) &&
           output_pack_and_write(job->output, &job->block, error) &&
           output_publish(job->output, error);
}

static bool conclude(struct backup *job, rekey_error *error) {
    struct run_file *file = job->run->list.files.items;
    uint64_t saved = job->writer.digest.count, faults = findings_count(&job->findings);
    file->rows = (struct row_counts){.read = saved + faults, .written = saved, .rejected = faults};
    file->outcome = faults ? OUTCOME_REJECTS : OUTCOME_OK;
    return run_report_digest(job->run, job->writer.digest, error) &&
           report_by_kind(job->run, job->store, "saved", job->saved, error);
}

bool back_up_store(struct run *run, const struct store_choice *choice, const char *path,
                   rekey_error *error) {
    struct backup job = {.run = run};
    struct run_file file = {.input.text = choice->location, .options = run->options};
    run->destination.file = path;
    if (!file_list_add_file(&run->list, file, run->destination, error) ||
        !findings_begin(&job.findings, run, run->list.files.items->name, error))
        return false;
    /* A scan shows only what is durable, so no barrier is needed. */
    bool ok = run_open_output(run, run->list.files.items->output,
                              (struct output_options){.mode = 0600}, &job.output, error) &&
              run_open_store(run, choice, &job.store, error) && write_backup(&job, error) &&
              conclude(&job, error);
    ok = findings_end(&job.findings, ok, error);
    backup_writer_free(&job.writer);
    output_block_free(&job.block);
    output_close(job.output);
    run_close_store(run, job.store);
    return ok;
}
