#include "commands/mappings/export.h"

#include "commands/mappings/crosswalk.h"
#include "io/output.h"
#include "run/file_list.h"

#define BLOCK_BYTES (512 * KIB)

struct export {
    struct run *run;
    struct rekey_store *store;
    struct findings findings;
    struct mapping_list list;
    struct output *output;
    struct output_block block;
    uint64_t exported[KINDS_MAX];
};

static void append_shell_word(struct buffer *command, const char *kind, struct slice token) {
    buffer_printf(command, "'%s=", kind);
    for (size_t i = 0; i < token.size; i++)
        buffer_append_slice(command, token.data[i] == '\'' ? SLICE("'\\''")
                                                           : (struct slice){token.data + i, 1});
    buffer_append_slice(command, SLICE("'"));
}

static bool report_init_command(struct export *job, rekey_error *error) {
    const struct settings *settings = store_settings(job->store);
    struct buffer command = {0};
    buffer_printf(&command, "rekey init");
    for (const struct kind *kind = settings->kinds; kind < settings->kinds + settings->kind_count;
         kind++) {
        buffer_printf(&command, " --kind %s:%s", kind->name, rule_name(kind->rule));
        for (size_t i = 0; i < kind->null_count; i++) {
            buffer_printf(&command, " --null ");
            append_shell_word(&command, kind->name, kind->nulls[i]);
        }
    }
    bool ok = buffer_check(&command, error) &&
              run_add_section(job->run, EXPORT_INIT_COMMAND,
                              json_stringn(command.data, command.size), error);
    buffer_free(&command);
    return ok;
}

static bool write_mappings(struct export *job, rekey_error *error) {
    const struct kind *kinds = store_settings(job->store)->kinds;
    const struct mapping *mapping = &job->list.current.mapping;
    buffer_append_slice(&job->block.plain, CROSSWALK_HEADER);
    while (mapping_list_next(&job->list, error)) {
        if (job->block.plain.size >= BLOCK_BYTES &&
            !output_pack_and_write(job->output, &job->block, error))
            return false;
        crosswalk_append_row(&job->block.plain, &kinds[mapping->kind], mapping);
        job->exported[mapping->kind]++;
    }
    return job->list.ended && output_pack_and_write(job->output, &job->block, error) &&
           output_publish(job->output, error);
}

static bool conclude(struct export *job, rekey_error *error) {
    struct run_file *file = job->run->files;
    for (size_t i = 0; i < KINDS_MAX; i++)
        file->rows.written += job->exported[i];
    file->rows.rejected = job->findings.count;
    file->rows.read = file->rows.written + file->rows.rejected;
    file->outcome = job->findings.count ? OUTCOME_REJECTS : OUTCOME_OK;
    if (job->findings.count)
        runtime_say(job->run->runtime, "%s",
                    "the export is incomplete: it lacks those items, which are no mappings");
    return report_by_kind(job->run, job->store, "exported", job->exported, error);
}

bool export_store(struct run *run, const struct store_choice *choice, const char *path,
                  rekey_error *error) {
    struct export job = {.run = run};
    const char *location = choice->location;
    if (!file_list_make(run, (struct words){&location, 1}, (struct destination){.file = path},
                        error) ||
        !findings_begin(&job.findings, run, run->files->name, "export", error))
        return false;
    /* A scan shows only what is durable, so no barrier is needed. */
    bool ok = run_lock_output(run, path, 0600, (struct barrier){0}, &job.output, error) &&
              store_job_open(run, choice, &job.store, error) && report_init_command(&job, error) &&
              mapping_list_start(&job.list, BY_ID, run, error) &&
              mapping_lists_add_store(&job.list, 1, job.store, &job.findings, error) &&
              write_mappings(&job, error) && conclude(&job, error);
    ok = findings_end(&job.findings, ok, error);
    mapping_list_free(&job.list);
    output_block_free(&job.block);
    output_close(job.output);
    return store_job_close(run, job.store, ok, error);
}
