#include "report/summary.h"

#include "base/buffer.h"
#include "base/text.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

static const char *string_in(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

/* "  rows      1,003 read, 1,000 written", unless every figure is 0. */
static void print_figures(const char *title, json_t *figures) {
    struct buffer line = {0};
    bool any = false;
    const char *key;
    json_t *value;
    json_object_foreach(figures, key, value) {
        if (!json_is_number(value))
            continue;
        any |= json_number_value(value) > 0;
        buffer_printf(&line, "%s%s %s", line.size ? ", " : "",
                      grouped((uint64_t)ceil(json_number_value(value))).text, key);
    }
    for (size_t i = 0; i < line.size; i++)
        if (line.data[i] == '_')
            line.data[i] = ' ';
    if (any)
        fprintf(stderr, "  %-10s %s\n", title, buffer_string(&line));
    buffer_free(&line);
}

static void print_files(const json_t *files) {
    json_t *tally = json_object();
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *status = string_in(json_array_get(files, i), "status");
        if (strcmp(status, "rejects") == 0)
            status = "with rejects";
        json_int_t before = json_integer_value(json_object_get(tally, status));
        json_object_set_new(tally, status, json_integer(before + 1));
    }
    if (json_array_size(files) > 1 || json_object_get(tally, "skipped"))
        print_figures("files", tally);
    json_decref(tally);
}

void summary_print(json_t *report, const char *report_path) {
    const char *status = string_in(report, "status");
    const char *verdict = strcmp(status, "ok") == 0        ? "done"
                          : strcmp(status, "rejects") == 0 ? "done, with something to look at,"
                                                           : status;
    fprintf(stderr, "rekey: %s%s after %.2f s\n",
            json_is_true(json_object_get(report, "dry_run")) ? "dry run " : "", verdict,
            json_number_value(json_object_get(report, "seconds")));
    print_files(json_object_get(report, "files"));

    const char *key, *kind;
    json_t *section, *figures;
    json_object_foreach(report, key, section) {
        if (strcmp(key, "ids") != 0)
            print_figures(key, section);
        else
            json_object_foreach(section, kind, figures) print_figures(kind, figures);
    }
    if (!report_path)
        return;
    char escaped[2 * PATH_MAX];
    text_escape(slice_of(report_path), escaped, sizeof escaped);
    fprintf(stderr, "  %-10s %s\n", "report", escaped);
}
