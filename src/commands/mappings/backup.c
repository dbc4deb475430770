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
    struct backup *backup = context;
    backup->saved[mapping->kind]++;
    return backup_write_mapping(&backup->writer, mapping, error) &&
           (!backup->block.plain.size ||
            output_pack_and_write(backup->output, &backup->block, error));
}

static bool note_fault(void *context, const char *problem, rekey_error *error) {
    return findings_add(&((struct backup *)context)->findings, error, "left out of the backup: %s",
                        problem);
}

static bool write_backup(struct backup *backup, rekey_error *error) {
    backup->writer.bytes = &backup->block.plain;
    return backup_write_start(&backup->writer, store_settings(backup->store), error) &&
           store_scan(backup->store, &(struct store_visitor){save_mapping, note_fault, backup},
                      error) &&
           backup_write_end(&backup->writer, error) &&
           output_pack_and_write(backup->output, &backup->block, error) &&
           output_publish(backup->output, error);
}

static bool conclude(struct backup *backup, rekey_error *error) {
    struct run_file *file = backup->run->list.files.items;
    uint64_t saved = backup->writer.digest.count, faults = findings_count(&backup->findings);
    file->rows = (struct row_counts){.read = saved + faults, .written = saved, .rejected = faults};
    file->outcome = faults ? OUTCOME_REJECTS : OUTCOME_OK;
    return run_report_digest(backup->run, backup->writer.digest, error) &&
           report_by_kind(backup->run, backup->store, "saved", backup->saved, error);
}

bool back_up_store(struct run *run, const struct store_choice *choice, const char *path,
                   rekey_error *error) {
    struct backup backup = {.run = run};
    struct run_file file = {.input.text = choice->location, .options = run->options};
    run->destination.file = path;
    if (!file_list_add_file(&run->list, file, run->destination, error) ||
        !findings_begin(&backup.findings, run, run->list.files.items->name, error))
        return false;
    /* A scan shows only what is durable, so no barrier is needed. */
    bool ok = run_open_output(run, run->list.files.items->output,
                              (struct output_options){.mode = 0600}, &backup.output, error) &&
              run_open_store(run, choice, &backup.store, error) && write_backup(&backup, error) &&
              conclude(&backup, error);
    ok = findings_end(&backup.findings, ok, error);
    backup_writer_free(&backup.writer);
    output_block_free(&backup.block);
    output_close(backup.output);
    run_close_store(run, backup.store);
    return ok;
}
