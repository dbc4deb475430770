#include "commands/mappings/export.h"

#include "base/json.h"
#include "commands/mappings/crosswalk.h"
#include "commands/mappings/dump.h"

#include <unistr.h>

#define BLOCK_BYTES (512 * KIB)

/* The report's member with the command that gives a new store the same kinds and tokens. */
#define INIT_COMMAND_KEY "init_command"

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

static bool report_init_command(const struct dump *dump, rekey_error *error) {
    const struct settings *settings = store_settings(dump->store);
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
              run_add_section(dump->run, INIT_COMMAND_KEY, json_stringn(command.data, command.size),
                              error);
    buffer_free(&command);
    return ok;
}

static bool write_rows(struct dump *dump, struct mapping_list *list, rekey_error *error) {
    const struct kind *kinds = store_settings(dump->store)->kinds;
    const struct mapping *mapping = &list->current.mapping;
    struct progress *progress = dump->run->runtime->progress;
    progress_step(progress, "writing", list->count);
    buffer_append_slice(&dump->block.plain, CROSSWALK_HEADER);
    while (mapping_list_next(list, error)) {
        if (dump->block.plain.size >= BLOCK_BYTES &&
            !output_write(dump->output, &dump->block, error))
            return false;
        crosswalk_append_row(&dump->block.plain, &kinds[mapping->kind], mapping);
        dump->counts[mapping->kind]++;
        progress_advance(progress, 1);
    }
    return list->ended;
}

static bool write_export(struct dump *dump, rekey_error *error) {
    struct mapping_list list = {0};
    bool ok = report_init_command(dump, error) &&
              mapping_list_start(&list, BY_ID, dump->run, error) &&
              mapping_lists_add_store(&list, 1, dump->store, &dump->findings, error) &&
              write_rows(dump, &list, error);
    mapping_list_free(&list);
    return ok;
}

bool export_store(struct run *run, const struct store_choice *choice, const char *path,
                  rekey_error *error) {
    if (!dump_store(run, choice, path, write_export, "exported", error))
        return false;
    if (run->findings)
        runtime_say(run->runtime, "the export is incomplete: it lacks %s",
                    choice->salvage ? "what is listed as lost"
                                    : "those items, which are no mappings");
    runtime_remark(run->runtime, "an export holds no rules; before importing it, run: %s",
                   text_in(run->sections, INIT_COMMAND_KEY));
    return true;
}
