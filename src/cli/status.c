#include "commands/mappings/status.h"
#include "base/json.h"
#include "cli/command.h"

#include <unistd.h>

static void append_line(struct buffer *text, const char *key, const json_t *value) {
    if (json_is_string(value))
        buffer_printf(text, "%-10s %s\n", key, escaped(json_string_value(value)).text);
    else if (json_is_boolean(value))
        buffer_printf(text, "%-10s %s\n", key, json_is_true(value) ? "yes" : "no");
    else if (json_is_integer(value))
        buffer_printf(text, "%-10s %lld\n", key, json_integer_value(value));
}

static void append_kind(struct buffer *text, const char *name, const json_t *kind) {
    const json_t *nulls = json_object_get(kind, "nulls");
    buffer_printf(text, "%-10s %s:%s%s", "kind", shown(slice_of(name)).text, text_in(kind, "rule"),
                  json_is_true(json_object_get(kind, "scoped")) ? ", scoped" : "");
    if (json_is_integer(json_object_get(kind, "mappings")))
        buffer_printf(text, ", %s", counted(count_in(kind, "mappings"), "mapping").text);
    for (size_t i = 0; i < json_array_size(nulls); i++)
        buffer_printf(text, "%s%s", i ? ", " : "; missing: ",
                      escaped(json_string_value(json_array_get(nulls, i))).text);
    buffer_printf(text, "\n");
}

static bool describe(json_t *status, bool as_json, struct buffer *text, rekey_error *error) {
    if (as_json) {
        bool ok = json_append_text(text, status, JSON_INDENT(2) | JSON_ENSURE_ASCII, error);
        buffer_printf(text, "\n");
        return ok;
    }
    const char *key;
    json_t *value;
    json_object_foreach(status, key, value) append_line(text, key, value);
    json_object_foreach(json_object_get(status, "kinds"), key, value) append_kind(text, key, value);
    return true;
}

static bool run_status(struct run *run, const struct arguments *arguments, rekey_error *error) {
    json_t *status = NULL;
    struct buffer text = {0};
    bool ok = store_status(run, &arguments->store, arguments->count_all, &status, error) &&
              describe(status, arguments->json, &text, error) && buffer_check(&text, error) &&
              file_write(STDOUT_FILENO, buffer_slice(&text), "standard output", error);
    buffer_free(&text);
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
