#include "report/summary.h"

#include "base/json.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>

/* Where a figure's key would mislead, what it is called instead; "" leaves it out. */
struct wording {
    const char *key, *words;
};

static const struct wording AS_KEYS[] = {{NULL, NULL}};
static const struct wording IN_DRY_RUN[] = {{"written", "would be written"},
                                            {"rejected", "would be rejected"},
                                            {"translated", "would be translated"},
                                            {"created", "would be created"},
                                            {NULL, NULL}};
static const struct wording IN_CHECK[] = {{"written", "compared"},
                                          {"rejected", "bad"},
                                          {"translated", "compared"},
                                          {"created", ""},
                                          {NULL, NULL}};

static bool has(const json_t *object, const char *key, const char *value) {
    return same_text(text_in(object, key), value);
}

static void print_line(const char *title, const char *text) {
    fprintf(stderr, "  %-10s %s\n", title, escaped(text).text);
}

static const char *words_for(const char *key, const struct wording *wording) {
    while (wording->key && strcmp(wording->key, key) != 0)
        wording++;
    return wording->key ? wording->words : key;
}

/* "  rows      1,003 read, 1,000 written", unless every figure is 0. */
static void print_figures(const char *title, json_t *figures, const struct wording *wording) {
    struct buffer line = {0};
    bool any = false;
    const char *key;
    json_t *value;
    json_object_foreach(figures, key, value) {
        const char *words = words_for(key, wording);
        if (!json_is_number(value) || !*words)
            continue;
        any |= json_number_value(value) > 0;
        buffer_printf(&line, "%s%s%s %s", line.size ? ", " : "",
                      grouped((uint64_t)ceil(json_number_value(value))).text,
                      strcmp(title, "rejects") == 0 ? ":" : "", words);
    }
    for (size_t i = 0; i < line.size; i++)
        if (line.data[i] == '_')
            line.data[i] = ' ';
    if (any)
        print_line(title, buffer_string(&line));
    buffer_free(&line);
}

static void print_files(const json_t *files, bool is_check) {
    json_t *tally = json_object();
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *status = text_in(json_array_get(files, i), "status");
        json_int_t before = json_integer_value(json_object_get(tally, status));
        json_object_set_new(tally, status, json_integer(before + 1));
    }
    const struct wording wording[] = {{"rejects", is_check ? "with findings" : "with rejects"},
                                      {"skipped", "done before"},
                                      {NULL, NULL}};
    if (json_array_size(files) > 1 || json_object_get(tally, "skipped"))
        print_figures("files", tally, wording);
    json_decref(tally);
}

static const char *conclusion(const json_t *report, bool is_dry, bool is_check) {
    if (is_dry)
        return "; nothing was changed";
    if (!is_check || !has(report, "status", "ok") || json_object_get(report, "mappings"))
        return "";
    return json_array_size(json_object_get(report, "files")) ? "; the files match"
                                                             : "; the store is sound";
}

void summary_print(json_t *report, const char *report_path) {
    bool is_dry = json_is_true(json_object_get(report, "dry_run"));
    bool is_check = has(report, "command", "verify");
    const char *verdict = has(report, "status", "ok")        ? "done"
                          : has(report, "status", "rejects") ? "done, with something to look at,"
                                                             : text_in(report, "status");
    fprintf(stderr, "rekey: %s%s after %.2f s%s\n", is_dry ? "dry run " : "", verdict,
            json_number_value(json_object_get(report, "seconds")),
            conclusion(report, is_dry, is_check));
    print_files(json_object_get(report, "files"), is_check);

    const char *key, *kind;
    json_t *section, *figures;
    json_object_foreach(report, key, section) {
        const struct wording *wording =
            is_dry ? IN_DRY_RUN
            : (is_check || has(report, "command", "audit")) && strcmp(key, "mappings") != 0
                ? IN_CHECK
                : AS_KEYS;
        if (strcmp(key, "ids") != 0)
            print_figures(key, section, wording);
        else
            json_object_foreach(section, kind, figures) print_figures(kind, figures, wording);
    }
    const json_t *overruled = json_object_get(report, "overruled");
    for (size_t i = 0; i < json_array_size(overruled); i++)
        print_line("overruled", json_string_value(json_array_get(overruled, i)));
    if (report_path)
        print_line("report", report_path);
}
