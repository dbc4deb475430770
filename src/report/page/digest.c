#include "report/page/digest.h"

#include "base/files.h"

const struct tone_style TONES[TONE_COUNT] = {
    [TONE_CLEAN] = {"clean", "✓", "clean"},
    [TONE_MISSING] = {"missing", "○", "no run"},
    [TONE_FINDINGS] = {"findings", "▲", "to look at"},
    [TONE_FAILED] = {"failed", "✕", "failed"},
};

enum tone tone_of_status(const char *status) {
    if (same_text(status, "ok") || same_text(status, "skipped"))
        return TONE_CLEAN;
    return same_text(status, "rejects") ? TONE_FINDINGS : TONE_FAILED;
}

/* Reports of 0.1.0 name no command. Their sections show it, or after an early failure their name.
 */
static const char *command_of(const json_t *report, const char *path) {
    static const struct {
        const char *command, *section, *ending;
    } SIGNS[] = {
        {"verify", "differences", ".verify.report.json"},
        {"verify", "faults", NULL},
        {"import", "mappings", ".import.report.json"},
        {"export", "init_command", ".export.report.json"},
        {"audit", "audit", "/audit.report.json"},
        {"load orders", "orders", NULL},
        {"load users", "users", NULL},
        {"stress", "violations", NULL},
    };
    if (*text_in(report, "command"))
        return text_in(report, "command");
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        if (json_object_get(report, SIGNS[i].section) ||
            (SIGNS[i].ending && slice_ends_with(slice_of(path), slice_of(SIGNS[i].ending))))
            return SIGNS[i].command;
    bool finished = tone_of_status(text_in(report, "status")) != TONE_FAILED;
    return finished || json_object_size(json_object_get(report, "ids")) ? "translate" : "";
}

static void count_files(struct digest *digest) {
    uint64_t read = 0, written = 0;
    bool is_job = false;
    const char *input = "";
    size_t i;
    json_t *file;
    json_array_foreach(json_object_get(digest->report, "files"), i, file) {
        digest->files++;
        digest->files_failed += tone_of_status(text_in(file, "status")) == TONE_FAILED;
        if (same_text(text_in(file, "status"), "skipped"))
            digest->files_skipped++;
        else
            input = text_in(file, "input");
        if (same_text(text_in(file, "step"), "translate")) {
            is_job = true;
            read += count_in(json_object_get(file, "rows"), "read");
            written += count_in(json_object_get(file, "rows"), "written");
        }
    }
    if (digest->files - digest->files_skipped == 1)
        digest->input = shown(slice_of(path_name(input)));
    digest->rows_read = is_job ? read : digest_count(digest, "rows", "read");
    digest->rows_written = is_job ? written : digest_count(digest, "rows", "written");
}

struct digest digest_of(json_t *report, const char *path) {
    struct digest digest = {
        .report = report,
        .command = command_of(report, path),
        .dry_run = json_is_true(json_object_get(report, "dry_run")),
        .tone = tone_of_status(text_in(report, "status")),
    };
    struct tm start = {0};
    if (strptime(text_in(report, "started_at"), "%Y-%m-%dT%H:%M:%S", &start) && start.tm_year >= 70)
        digest.started = timegm(&start);
    count_files(&digest);
    return digest;
}

void digest_free(struct digest *digest) {
    json_decref(digest->report);
    vector_free(&digest->attempts);
    buffer_free(&digest->verdict);
    buffer_free(&digest->details);
}

bool digest_is(const struct digest *digest, const char *command) {
    return slice_starts_with(slice_of(digest->command), slice_of(command));
}

bool digest_translates(const struct digest *digest) {
    return digest_is(digest, "translate") || digest_is(digest, "run");
}

uint64_t digest_count(const struct digest *digest, const char *section, const char *key) {
    return count_in(json_object_get(digest->report, section), key);
}

uint64_t digest_ids(const struct digest *digest, const char *key) {
    uint64_t sum = 0;
    const char *kind;
    json_t *counts;
    json_object_foreach(json_object_get(digest->report, "ids"), kind, counts) {
        sum += count_in(counts, key);
    }
    return sum;
}

bool counts_add(json_t *sums, const char *key, json_t *counts) {
    if (json_is_integer(counts)) {
        uint64_t sum = count_in(sums, key) + (uint64_t)json_integer_value(counts);
        return json_object_set_new(sums, key, json_integer((json_int_t)sum)) == 0;
    }
    const char *name;
    json_t *count;
    json_object_foreach(counts, name, count) {
        if (!json_is_object(json_object_get(sums, key)) &&
            json_object_set_new(sums, key, json_object()) != 0)
            return false;
        if (!counts_add(json_object_get(sums, key), name, count))
            return false;
    }
    return true;
}
