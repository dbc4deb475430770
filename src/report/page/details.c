#include "report/page/details.h"

#include "report/page/file_cards.h"
#include "report/page/html.h"
#include "report/page/panels.h"
#include "report/page/plot.h"

#include <math.h>

/* Keys that have a place of their own. Any other is shown as it is, so none is ever dropped. */
static bool has_own_place(const char *key) {
    static const char *const KEYS[] = {
        "format", "status",  "error", "dry_run", "started_at", "seconds",   "store",    "rows",
        "ids",    "rejects", "files", "command", "timeline",   "overruled", "dynamodb",
    };
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (same_text(key, KEYS[i]))
            return true;
    return false;
}

static void write_tiles(struct buffer *page, const struct digest *run) {
    uint64_t rejected = digest_count(run, "rows", "rejected");
    uint64_t skipped = digest_count(run, "rows", "skipped"), created = digest_ids(run, "created");
    if (!run->files && !run->rows_read)
        return;
    html(page, "<div class=tiles>");
    panel_tile(page, grouped(run->rows_read).text, "rows read", TONE_CLEAN);
    if (!digest_is(run, "verify") && !digest_is(run, "audit"))
        panel_tile(page, grouped(run->rows_written).text,
                   run->dry_run ? "would be written" : "written", TONE_CLEAN);
    panel_tile(page, grouped(rejected).text, run->dry_run ? "would be rejected" : "rejected",
               rejected ? TONE_FINDINGS : TONE_CLEAN);
    if (skipped)
        panel_tile(page, grouped(skipped).text, "skipped", TONE_CLEAN);
    if (created || digest_translates(run))
        panel_tile(page, grouped(created).text,
                   run->dry_run ? "IDs would be created" : "IDs created", TONE_CLEAN);
    panel_tile(page, duration(seconds_in(run->report)).text, "taken", TONE_CLEAN);
    html(page, "</div>\n");
}

static void write_steps(struct buffer *page, const struct digest *run) {
    json_t *steps = json_object(), *file;
    size_t i;
    json_array_foreach(json_object_get(run->report, "files"), i, file) {
        if (*text_in(file, "step"))
            page->failed |=
                !counts_add(steps, text_in(file, "step"), json_object_get(file, "rows"));
    }
    panel_write(page, "steps", steps, run->dry_run);
    json_decref(steps);
}

static void write_panels(struct buffer *page, const struct digest *run) {
    static const char *const FIRST[] = {"ids", "rejects", "overruled"};
    html(page, "<div class=panels>");
    for (size_t i = 0; i < COUNT_OF(FIRST); i++)
        panel_write(page, FIRST[i], json_object_get(run->report, FIRST[i]), run->dry_run);
    write_steps(page, run);
    const char *key;
    json_t *section;
    json_object_foreach(run->report, key, section) {
        if (!has_own_place(key))
            panel_write(page, key, section, run->dry_run);
    }
    if (digest_count(run, "dynamodb", "requests"))
        panel_write(page, "dynamodb", json_object_get(run->report, "dynamodb"), false);
    html(page, "</div>\n");
}

/* The timeline's counts are cumulative, and the plot is of their rate. */
static void plot_rate(struct buffer *page, json_t *timeline, const char *key, const char *title) {
    json_t *last = json_array_get(timeline, json_array_size(timeline) - 1), *before = NULL, *point;
    double end = seconds_in(last), peak = 0;
    struct plot plot = {title, .ticks = {{"start"}, duration(end / 2), duration(end)}};
    size_t i;
    json_array_foreach(timeline, i, point) {
        double from = seconds_in(before), to = seconds_in(point);
        if (to <= from || to > end)
            continue;
        double rate = ((double)count_in(point, key) - (double)count_in(before, key)) / (to - from);
        vector_push(&plot.bars, {from / end, to / end, rate, TONE_CLEAN});
        peak = fmax(peak, rate);
        before = point;
    }
    plot.note = peak > 0 ? phrase("%s on average, %s at most",
                                  figure((double)count_in(last, key) / end).text, figure(peak).text)
                         : phrase("none");
    plot_draw(page, &plot);
}

static void write_timeline(struct buffer *page, json_t *timeline) {
    if (json_array_size(timeline) < 3)
        return;
    html(page, "<h2>Over the run</h2><div class=\"plots wide\">");
    plot_rate(page, timeline, "rows", "Rows a second");
    if (count_in(json_array_get(timeline, json_array_size(timeline) - 1), "requests")) {
        plot_rate(page, timeline, "requests", "Requests a second");
        plot_rate(page, timeline, "throttled", "Throttled requests a second");
    }
    html(page, "</div>");
}

static void write_facts(struct buffer *page, const struct digest *run, const char *path) {
    html(page, "<h2>The run</h2><table class=facts>");
    if (*run->command)
        html(page, "<tr><th>Command<td><code>rekey %s</code>", run->command);
    if (run->started)
        html(page, "<tr><th>Started<td>%s", dated(run->started, DAY_FORMAT ", %T UTC").text);
    html(page, "<tr><th>Took<td>%s", duration(seconds_in(run->report)).text);
    const char *key;
    json_t *value;
    json_object_foreach(json_object_get(run->report, "store"), key, value) {
        panel_row(page, key, value);
    }
    json_object_foreach(run->report, key, value) {
        if (!has_own_place(key) && !json_is_object(value) && !json_is_array(value))
            panel_row(page, key, value);
    }
    html(page, "<tr><th>Report<td><code>%s</code></table>\n", path);
}

void details_write(struct digest *run, const char *path) {
    struct buffer *page = &run->details;
    write_tiles(page, run);
    write_panels(page, run);
    write_timeline(page, json_object_get(run->report, "timeline"));
    file_cards_write(page, run);
    write_facts(page, run, path);
}
