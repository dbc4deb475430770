#include "commands/mappings/backup.h"

#include "commands/mappings/dump.h"
#include "store/backup_file.h"

struct backup {
    struct dump *dump;
    struct backup_writer writer;
};

static bool save_mapping(void *context, const struct mapping *mapping, rekey_error *error) {
    struct backup *backup = context;
    struct dump *dump = backup->dump;
    dump->counts[mapping->kind]++;
    return backup_write_mapping(&backup->writer, mapping, error) &&
           (!dump->block.plain.size || output_write(dump->output, &dump->block, error));
}

static bool note_fault(void *context, const char *problem, rekey_error *error) {
    const struct backup *backup = context;
    return findings_add(&backup->dump->findings, error, "left out of the backup: %s", problem);
}

static bool write_backup(struct dump *dump, rekey_error *error) {
    struct backup backup = {dump, .writer.bytes = &dump->block.plain};
    bool ok = backup_write_start(&backup.writer, store_settings(dump->store), error) &&
              store_scan(dump->store, &(struct store_visitor){save_mapping, note_fault, &backup},
                         error) &&
              backup_write_end(&backup.writer, error) &&
              run_report_digest(dump->run, backup.writer.digest, error);
    backup_writer_free(&backup.writer);
    return ok;
}

bool back_up_store(struct run *run, const struct store_choice *choice, const char *path,
                   rekey_error *error) {
    return dump_store(run, choice, path, write_backup, "saved", error);
}
