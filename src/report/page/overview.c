#include "report/page/overview.h"

#include "report/page/html.h"
#include "report/page/nights.h"
#include "report/page/panels.h"

enum {
    TROUBLES_NAMED = 5,
    RUNS_OPEN = 6, /* so few are a migration's steps, to be read and printed whole */
    RUNS_UNFOLDED = 31
};

static struct short_text start_of(const struct digest *run) {
    return run->started ? dated(run->started, MINUTE_FORMAT) : phrase("undated");
}

static enum tone tone_today(const struct digest *run) {
    return run->made_up_for ? TONE_CLEAN : run->tone;
}

static void write_line(struct buffer *page, const struct digest *run) {
    const struct tone_style *tone = &TONES[run->tone];
    html(page, "<b class=\"badge %s\">%s %s</b> <time>%s</time> <span>", tone->class, tone->sign,
         tone->name, start_of(run).text);
    buffer_append_slice(page, buffer_slice(&run->verdict));
    html(page, "%s <small><code>%s</code></small></span>",
         run->made_up_for ? " A rerun made up for it." : "", run->input.text);
}

/* Two stores give one ID two UUIDs, unless one was filled from the other. */
static bool translated_by_one_store(const struct digest *runs, size_t count) {
    const char *seen = "";
    for (const struct digest *run = runs; run < runs + count; run++) {
        const char *identity = text_in(json_object_get(run->report, "store"), "identity");
        if (!*identity || run->dry_run || !digest_translates(run))
            continue;
        if (*seen && !same_text(seen, identity))
            return false;
        seen = identity;
    }
    return true;
}

static void write_sentence(struct buffer *page, const uint64_t tally[TONE_COUNT], uint64_t runs,
                           uint64_t made_up_for) {
    uint64_t failed = tally[TONE_FAILED], findings = tally[TONE_FINDINGS];
    if (failed)
        html(page, "%ju of %ju runs failed", failed, runs);
    if (failed && findings)
        html(page, "%s%ju", tally[TONE_MISSING] ? ", " : " and ", findings);
    else if (findings)
        html(page, "%ju of %ju runs", findings, runs);
    if (findings)
        html(page, " left something to look at");
    if (!failed && !findings && made_up_for)
        html(page, "Reruns made up for %ju of %ju runs, and the rest were clean", made_up_for,
             runs);
    else if (!failed && !findings)
        html(page, runs == 2 ? "Both runs were clean" : "All %ju runs were clean", runs);
    if (tally[TONE_MISSING])
        html(page, ", %s %s had no run", failed || findings ? "and" : "but",
             counted(tally[TONE_MISSING], "night").text);
}

/* Links to all of a few runs, or to the latest that still need care. */
static void write_links(struct buffer *page, const struct digest *runs, size_t count) {
    size_t troubles = 0;
    html(page, "<div class=links>");
    for (size_t i = count; i-- > 0;) {
        if (count > RUNS_OPEN &&
            (tone_today(&runs[i]) == TONE_CLEAN || ++troubles > TROUBLES_NAMED))
            continue;
        html(page, "<a class=line href=\"#run-%ju\">", (uint64_t)i + 1);
        write_line(page, &runs[i]);
        html(page, "</a>");
    }
    if (troubles > TROUBLES_NAMED)
        html(page, "<a href=#runs>and %ju earlier</a>", (uint64_t)(troubles - TROUBLES_NAMED));
    html(page, "</div>");
}

static void write_verdict(struct buffer *page, const struct digest *runs, size_t count,
                          const struct nights *nights) {
    uint64_t tally[TONE_COUNT] = {[TONE_MISSING] = nights->missing}, dry_runs = 0, overruling = 0;
    uint64_t made_up_for = 0;
    const struct digest *latest = &runs[count - 1], *earliest = latest;
    for (size_t i = count; i-- > 0;) {
        tally[tone_today(&runs[i])]++;
        made_up_for += runs[i].made_up_for;
        dry_runs += runs[i].dry_run;
        overruling +=
            !runs[i].dry_run && json_array_size(json_object_get(runs[i].report, "overruled"));
        earliest = runs[i].started ? &runs[i] : earliest;
    }
    bool troubled = tally[TONE_FAILED] || tally[TONE_FINDINGS];
    bool one_store = translated_by_one_store(runs, count);
    enum tone tone = tally[TONE_FAILED]                          ? TONE_FAILED
                     : troubled || nights->missing || !one_store ? TONE_FINDINGS
                                                                 : TONE_CLEAN;
    html(page, "<header class=\"%s\"><p>rekey · %ju reports · %s to %s</p><h1 data-sign=\"%s\">",
         TONES[tone].class, (uint64_t)count, start_of(earliest).text, start_of(latest).text,
         TONES[tone].sign);
    write_sentence(page, tally, (uint64_t)count, made_up_for);
    html(page, "%s.</h1></header><p class=advice>",
         one_store ? "" : "; more than one store was used");
    if (troubled)
        html(page, "The latest run %s. Each run below says what to do. ",
             latest->tone == TONE_FAILED     ? "failed"
             : latest->tone == TONE_FINDINGS ? "left something to look at"
                                             : "was clean");
    if (nights->missing)
        html(page, "Find out why nothing ran on %s%s. ",
             dated(nights->last_missing, DAY_FORMAT).text,
             nights->missing > 1
                 ? phrase(" and %s", counted(nights->missing - 1, "earlier night").text).text
                 : "");
    if (!one_store)
        html(page, "An ID has a different UUID in each store, unless one was filled from the "
                   "other: compare the runs&#39; store identities. ");
    if (tone == TONE_CLEAN)
        html(page, "There is nothing to mend. ");
    if (overruling)
        html(page, "%s overruled a doubt: make sure that each --allow was meant. ",
             counted(overruling, "run").text);
    if (dry_runs)
        html(page, "%s changed nothing, and %s in no total.", counted(dry_runs, "dry run").text,
             dry_runs == 1 ? "is" : "are");
    html(page, "</p>");
    write_links(page, runs, count);
}

static void write_tiles(struct buffer *page, const struct nights *nights) {
    const double *totals = nights->totals;
    html(page, "<div class=tiles>");
    panel_tile(page, figure(totals[MEASURE_ROWS]).text, "rows read", TONE_CLEAN);
    panel_tile(page, figure(totals[MEASURE_REJECTED]).text, "rejected",
               totals[MEASURE_REJECTED] > 0 ? TONE_FINDINGS : TONE_CLEAN);
    panel_tile(page, figure(totals[MEASURE_CREATED]).text, "IDs created", TONE_CLEAN);
    panel_tile(page, duration(totals[MEASURE_SECONDS]).text,
               nights->of_translations ? "of translating" : "taken", TONE_CLEAN);
    html(page, "</div>\n");
}

static void write_totals(struct buffer *page, const struct digest *runs, size_t count,
                         const struct nights *nights) {
    static const char *const SECTIONS[] = {"ids", "rejects"};
    json_t *totals = json_object(), *doubts = json_array(), *seen = json_object(), *doubt;
    for (const struct digest *run = runs; run < runs + count; run++) {
        size_t i;
        for (i = 0; i < COUNT_OF(SECTIONS) && nights_include(nights, run); i++)
            page->failed |=
                !counts_add(totals, SECTIONS[i], json_object_get(run->report, SECTIONS[i]));
        json_array_foreach(json_object_get(run->report, "overruled"), i, doubt) {
            const char *name = json_string_value(doubt);
            if (name && !run->dry_run && !json_object_get(seen, name))
                page->failed |=
                    json_object_set(seen, name, doubt) || json_array_append(doubts, doubt);
        }
    }
    html(page, "<div class=panels>");
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++)
        panel_write(page, SECTIONS[i], json_object_get(totals, SECTIONS[i]), false);
    panel_write(page, "overruled", doubts, false);
    html(page, "</div>");
    json_decref(totals);
    json_decref(doubts);
    json_decref(seen);
}

static void write_runs(struct buffer *page, const struct digest *runs, size_t count) {
    html(page, "<h2 id=runs>Each run <small>latest first</small></h2>");
    for (size_t i = count; i-- > 0;) {
        if (count - 1 - i == RUNS_UNFOLDED)
            html(page, "<details class=more><summary>%s</summary>",
                 counted((uint64_t)i + 1, "earlier run").text);
        html(page, "<details class=run%s><summary class=line>", count <= RUNS_OPEN ? " open" : "");
        write_line(page, &runs[i]);
        /* A link opens the folds around its target. */
        html(page, "</summary><article id=\"run-%ju\">", (uint64_t)i + 1);
        buffer_append_slice(page, buffer_slice(&runs[i].details));
        html(page, "</article></details>\n");
    }
    if (count > RUNS_UNFOLDED)
        html(page, "</details>");
}

void overview_write(struct buffer *page, const struct digest *runs, size_t count) {
    struct nights nights = nights_gather(runs, count);
    page->failed |= nights.each.bytes.failed;
    write_verdict(page, runs, count, &nights);
    write_tiles(page, &nights);
    nights_plot(page, &nights);
    write_totals(page, runs, count, &nights);
    write_runs(page, runs, count);
    vector_free(&nights.each);
}
