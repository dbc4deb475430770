#include "commands/mappings/export.h"

#include "commands/mappings/crosswalk.h"
#include "io/output.h"
#include "run/file_list.h"

#include <unistr.h>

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

/* Bash reads a control character back from $'...'; written raw, a terminal would obey it. */
static void append_shell_word(struct buffer *command, const char *kind, struct slice token) {
    buffer_printf(command, "'%s=", kind);
    while (token.size) {
        ucs4_t character;
        size_t size = (size_t)u8_mbtouc(&character, (const uint8_t *)token.data, token.size);
        if (character == '\'')
            buffer_printf(command, "'\\''");
        else if (is_safe_to_show(character))
            buffer_append(command, token.data, size);
        else
            buffer_printf(command, "'$'%s''", shown(slice_head(token, size)).text);
        token = slice_from(token, size);
    }
    buffer_append_slice(command, SLICE("'"));
}

static bool report_init_command(struct export *export, rekey_error *error) {
    const struct settings *settings = store_settings(export->store);
    struct buffer command = {0};
    buffer_printf(&command, "rekey init");
    for (const struct kind *kind = settings->kinds; kind < settings->kinds + settings->kind_count;
         kind++) {
        buffer_printf(&command, " --kind %s:%s", kind->name, rule_name(kind->rule));
        if (kind->scoped)
            buffer_printf(&command, " --scoped %s", kind->name);
        for (size_t i = 0; i < kind->null_count; i++) {
            buffer_printf(&command, " --null ");
            append_shell_word(&command, kind->name, kind->nulls[i]);
        }
    }
    bool ok = buffer_check(&command, error) &&
              run_add_section(export->run, EXPORT_INIT_COMMAND,
                              json_stringn(command.data, command.size), error);
    buffer_free(&command);
    return ok;
}

static bool write_mappings(struct export *export, rekey_error *error) {
    const struct kind *kinds = store_settings(export->store)->kinds;
    const struct mapping *mapping = &export->list.current.mapping;
    struct progress *progress = export->run->runtime->progress;
    progress_step(progress, "writing", progress->rows);
    buffer_append_slice(&export->block.plain, CROSSWALK_HEADER);
    while (mapping_list_next(&export->list, error)) {
        if (export->block.plain.size >= BLOCK_BYTES &&
            !output_pack_and_write(export->output, &export->block, error))
            return false;
        crosswalk_append_row(&export->block.plain, &kinds[mapping->kind], mapping);
        export->exported[mapping->kind]++;
        progress_advance(progress, 1);
    }
    return export->list.ended && output_pack_and_write(export->output, &export->block, error) &&
           output_publish(export->output, error);
}

static bool conclude(struct export *export, bool salvage, rekey_error *error) {
    struct run_file *file = export->run->list.files.items;
    for (size_t i = 0; i < KINDS_MAX; i++)
        file->rows.written += export->exported[i];
    file->rows.rejected = findings_count(&export->findings);
    file->rows.read = file->rows.written + file->rows.rejected;
    file->outcome = findings_count(&export->findings) ? OUTCOME_REJECTS : OUTCOME_OK;
    if (findings_count(&export->findings))
        runtime_say(export->run->runtime, "%s",
                    salvage
                        ? "the export is incomplete: it lacks what is listed as lost"
                        : "the export is incomplete: it lacks those items, which are no mappings");
    return report_by_kind(export->run, export->store, "exported", export->exported, error);
}

bool export_store(struct run *run, const struct store_choice *choice, const char *path,
                  rekey_error *error) {
    struct export export = {.run = run};
    struct run_file file = {.input.text = choice->location, .options = run->options};
    run->destination.file = path;
    if (!file_list_add_file(&run->list, file, run->destination, error) ||
        !findings_begin(&export.findings, run, run->list.files.items->name, error))
        return false;
    /* A scan shows only what is durable, so no barrier is needed. */
    bool ok = run_open_output(run, run->list.files.items->output,
                              (struct output_options){.mode = 0600}, &export.output, error) &&
              run_open_store(run, choice, &export.store, error) &&
              report_init_command(&export, error) &&
              mapping_list_start(&export.list, BY_ID, run, error) &&
              mapping_lists_add_store(&export.list, 1, export.store, &export.findings, error) &&
              write_mappings(&export, error) && conclude(&export, choice->salvage, error);
    ok = findings_end(&export.findings, ok, error);
    mapping_list_free(&export.list);
    output_block_free(&export.block);
    output_close(export.output);
    run_close_store(run, export.store);
    return ok;
}
