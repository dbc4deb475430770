#include "commands/mappings/dump.h"

static bool account(const struct dump *dump, const char *label, rekey_error *error) {
    struct run_file *file = dump->run->list.files.items;
    for (size_t i = 0; i < KINDS_MAX; i++)
        file->rows.written += dump->counts[i];
    file->rows.rejected = findings_count(&dump->findings);
    file->rows.read = file->rows.written + file->rows.rejected;
    file->outcome = file->rows.rejected ? OUTCOME_REJECTS : OUTCOME_OK;
    return run_report_kinds(dump->run, dump->store, label, dump->counts, error);
}

bool dump_store(struct run *run, const struct store_choice *choice, const char *path,
                dump_writer *write, const char *label, rekey_error *error) {
    struct dump dump = {.run = run};
    struct run_file file = {.input.text = choice->location, .options = run->options};
    run->destination.file = path;
    if (!file_list_add_file(&run->list, file, run->destination, error) ||
        !findings_begin(&dump.findings, run, run->list.files.items->name, error))
        return false;
    /* A scan shows only what is durable, so no barrier is needed. */
    bool ok = run_open_output(run, run->list.files.items->output,
                              (struct output_options){.mode = 0600}, &dump.output, error) &&
              run_open_store(run, choice, &dump.store, error) && write(&dump, error) &&
              output_write(dump.output, &dump.block, error) && output_publish(dump.output, error) &&
              account(&dump, label, error);
    ok = findings_end(&dump.findings, ok, error);
    output_block_free(&dump.block);
    output_close(dump.output);
    run_close_store(run, dump.store);
    return ok;
}
