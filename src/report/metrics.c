#include "report/metrics.h"

#include "io/atomic_file.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define LAST_SUCCESS "last_success_timestamp_seconds"

struct metrics {
    struct buffer text;
    char job[NAME_MAX + 1];
};

/* The collector merges its files, so each needs a label of its own: the file's name. */
static void name_job(struct metrics *metrics, const char *path) {
    const char *name = path_name(path), *dot = strrchr(name, '.');
    snprintf(metrics->job, sizeof metrics->job, "%.*s", (int)(dot ? dot - name : NAME_MAX), name);
    for (char *c = metrics->job; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr(".-", *c))
            *c = '_';
}

static void describe(struct metrics *metrics, const char *name, const char *help) {
    buffer_printf(&metrics->text, "# HELP rekey_%s %s\n# TYPE rekey_%s gauge\n", name, help, name);
}

static void add_gauge(struct metrics *metrics, const char *name, const char *help, double value) {
    describe(metrics, name, help);
    buffer_printf(&metrics->text, "rekey_%s{name=\"%s\"} %.15g\n", name, metrics->job, value);
}

/* One sample for each member of `section`, or for the `field` of each. Keys are rekey's own words
 * or names of kinds, so they need no escaping. */
static void add_family(struct metrics *metrics, const char *name, const char *help,
                       const char *label, json_t *section, const char *field) {
    if (json_object_size(section))
        describe(metrics, name, help);
    const char *key;
    json_t *member;
    json_object_foreach(section, key, member) {
        json_t *value = field ? json_object_get(member, field) : member;
        if (json_is_number(value))
            buffer_printf(&metrics->text, "rekey_%s{name=\"%s\",%s=\"%s\"} %.15g\n", name,
                          metrics->job, label, key, json_number_value(value));
    }
}

static double previous_success(const char *path) {
    double moment = 0;
    char line[512];
    FILE *file = fopen(path, "re");
    while (file && fgets(line, sizeof line, file))
        if (slice_starts_with(slice_of(line), SLICE("rekey_" LAST_SUCCESS "{")) &&
            strchr(line, ' '))
            moment = strtod(strchr(line, ' '), NULL);
    if (file)
        (void)fclose(file);
    return moment;
}

bool metrics_write(const char *path, json_t *report, enum exit_code code, rekey_error *error) {
    struct metrics metrics = {0};
    name_job(&metrics, path);
    double now = (double)time(NULL);
    bool finished = code == EXIT_DONE || code == EXIT_FINDINGS;
    add_gauge(&metrics, LAST_SUCCESS, "When a run last ended with exit code 0 or 3.",
              finished ? now : previous_success(path));
    add_gauge(&metrics, "last_run_timestamp_seconds", "When the last run ended.", now);
    add_gauge(&metrics, "exit_code", "How the last run ended.", code);
    add_gauge(&metrics, "duration_seconds", "How long the last run took.",
              json_number_value(json_object_get(report, "seconds")));
    add_family(&metrics, "rows", "Rows in the last run.", "state", json_object_get(report, "rows"),
               NULL);
    add_family(&metrics, "ids_created", "Mappings that the last run created.", "kind",
               json_object_get(report, "ids"), "created");
    add_family(&metrics, "users", "Users in the last load.", "state",
               json_object_get(report, "users"), NULL);
    add_family(&metrics, "orders", "Orders in the last load.", "state",
               json_object_get(report, "orders"), NULL);
    add_family(&metrics, "audit", "What the last audit found.", "measure",
               json_object_get(report, "audit"), NULL);
    add_family(&metrics, "dynamodb", "What the last run asked of DynamoDB.", "measure",
               json_object_get(report, "dynamodb"), NULL);
    bool ok = buffer_check(&metrics.text, error) &&
              side_file_replace(path, buffer_slice(&metrics.text), error);
    buffer_free(&metrics.text);
    return ok;
}
