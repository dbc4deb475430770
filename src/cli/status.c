#include "commands/mappings/status.h"
#include "base/json.h"
#include "cli/command.h"
#include "io/output.h"

static void append_string(struct buffer *text, const char *before, const json_t *string) {
    char escaped[PATH_MAX];
    text_escape(slice_of(json_string_value(string)), escaped, sizeof escaped);
    buffer_printf(text, "%s%s", before, escaped);
}

static void append_line(struct buffer *text, const json_t *status, const char *key) {
    const json_t *value = json_object_get(status, key);
    if (json_is_null(value))
        return;
    buffer_printf(text, "%-10s ", key);
    if (json_is_string(value))
        append_string(text, "", value);
    else if (json_is_boolean(value))
        buffer_printf(text, "%s", json_is_true(value) ? "yes" : "no");
    else
        buffer_printf(text, "%lld", json_integer_value(value));
    buffer_printf(text, "\n");
}

static void append_kind(struct buffer *text, const char *name, const json_t *kind) {
    const json_t *nulls = json_object_get(kind, "nulls"),
                 *count = json_object_get(kind, "mappings");
    uint64_t mappings = (uint64_t)json_integer_value(count);
    buffer_printf(text, "%-10s %s", "kind", shown(slice_of(name)).text);
    append_string(text, ":", json_object_get(kind, "rule"));
    buffer_printf(text, "%s", json_is_true(json_object_get(kind, "scoped")) ? ", scoped" : "");
    if (json_is_integer(count))
        buffer_printf(text, ", %s mapping%s", grouped(mappings).text, plural(mappings));
    for (size_t i = 0; i < json_array_size(nulls); i++)
        append_string(text, i ? ", " : "; missing: ", json_array_get(nulls, i));
    buffer_printf(text, "\n");
}

static bool describe(json_t *status, bool as_json, struct buffer *text, rekey_error *error) {
    if (as_json) {
        bool ok = json_append_text(text, status, JSON_INDENT(2) | JSON_ENSURE_ASCII, error);
        buffer_printf(text, "\n");
        return ok;
    }
    const char *key;
    json_t *value, *kinds = json_object_get(status, "kinds");
    json_object_foreach(status, key, value) if (value != kinds) append_line(text, status, key);
    json_object_foreach(kinds, key, value) append_kind(text, key, value);
    return true;
}

static bool run_status(struct run *run, const struct arguments *arguments, rekey_error *error) {
    json_t *status = NULL;
    struct output *output = NULL;
    struct output_block block = {0};
    bool ok = store_status(run, &arguments->store, arguments->count_all, &status, error) &&
              describe(status, arguments->json, &block.plain, error) &&
              output_open((struct location){LOCATION_STDOUT, "-"}, (struct output_options){0},
                          run->runtime, &output, error) &&
              output_pack_and_write(output, &block, error) && output_publish(output, error);
    output_close(output);
    output_block_free(&block);
    json_decref(status);
    return ok;
}

/* So that no bar is drawn where the answer is to go. */
static void name_stdout(struct arguments *arguments) {
    arguments->destination.file = "-";
}

const struct command STATUS_COMMAND = {
    .name = "status",
    .synopsis = "[--json] [--count]",
    .summary = "describe a store",
    .description =
        "Prints the store's identity and format, whether it is frozen, and each kind's "
        "rule, tokens and count of mappings. A table is counted only with --count, which "
        "reads all of it, and adds a digest by which two copies can be compared. "
        "Creates nothing.",
    .examples = "rekey status --store ./ids\n"
                "rekey status --store dynamodb://LegacyIDsTable --count --json\n",
    .options = {OPTION_JSON, OPTION_COUNT_ALL, STORE_OPTIONS, OPTION_QUIET, READ_PACING_OPTIONS,
                OPTION_HELP},
    .needs_store = true,
    .run = run_status,
    .complete = name_stdout,
};
