#include "report/page/nights.h"

#include "report/page/html.h"
#include "report/page/plot.h"

#define HOUR ((time_t)3600)
#define DAY (24 * HOUR)
/* One run under a wrong clock must not squeeze the others out of sight. */
#define LONGEST_GAP 1000
/* With more nights, the bars touch and each plot takes the whole width. */
#define FEW_NIGHTS 100

static bool has_night(const struct digest *run) {
    return run->started && !run->dry_run;
}

/* Midnight UTC, or noon for a job that starts now before midnight and now after. */
static time_t night_begins(const struct digest *runs, size_t count) {
    size_t before = 0, after = 0;
    for (const struct digest *run = runs; run < runs + count; run++) {
        before += has_night(run) && run->started % DAY >= 22 * HOUR;
        after += has_night(run) && run->started % DAY < 2 * HOUR;
    }
    return before && after && 2 * (before + after) > count ? 12 * HOUR : 0;
}

bool nights_include(const struct nights *nights, const struct digest *run) {
    return !run->dry_run && (digest_translates(run) || !nights->of_translations);
}

static void add_run(double measures[MEASURE_COUNT], const struct digest *run) {
    measures[MEASURE_ROWS] += (double)run->rows_read;
    measures[MEASURE_CREATED] += (double)digest_ids(run, "created");
    measures[MEASURE_REJECTED] += (double)digest_count(run, "rows", "rejected");
    measures[MEASURE_SECONDS] += seconds_in(run->report);
}

/* Adds nights up to this day's, and returns that; NULL without memory. */
static struct night *reach(struct nights *nights, time_t day) {
    size_t count = vector_count(&nights->each);
    if (!count || day - nights->first > (time_t)count + LONGEST_GAP) {
        vector_set_count(&nights->each, 0);
        nights->first = day;
    }
    size_t index = (size_t)(day - nights->first);
    for (size_t i = vector_count(&nights->each); i <= index; i++)
        vector_push(&nights->each, {.tone = i < index ? TONE_MISSING : TONE_CLEAN});
    return nights->each.bytes.failed ? NULL : &nights->each.items[index];
}

static void find_missing(struct nights *nights) {
    uint64_t missing = 0, gaps = 0, steps = 0;
    for (size_t i = 1; nights->each.items && i < vector_count(&nights->each); i++) {
        const struct night *night = &nights->each.items[i];
        missing += night->tone == TONE_MISSING;
        if (night->tone == TONE_MISSING)
            nights->last_missing = (nights->first + (time_t)i) * DAY;
        steps += night->tone != TONE_MISSING;
        gaps += night->tone != TONE_MISSING && night[-1].tone == TONE_MISSING;
    }
    nights->missing = 2 * gaps <= steps ? missing : 0;
}

struct nights nights_gather(const struct digest *runs, size_t count) {
    struct nights nights = {0};
    for (const struct digest *run = runs; run < runs + count; run++)
        nights.of_translations |= !run->dry_run && digest_translates(run);
    time_t begins = night_begins(runs, count);
    for (const struct digest *run = runs; run < runs + count; run++) {
        struct night *night = has_night(run) ? reach(&nights, (run->started - begins) / DAY) : NULL;
        if (night && run->tone > night->tone)
            night->tone = run->tone;
        if (night && nights_include(&nights, run))
            add_run(night->measures, run);
        if (nights_include(&nights, run))
            add_run(nights.totals, run);
    }
    find_missing(&nights);
    return nights;
}

static struct short_text date_of(const struct nights *nights, size_t index) {
    return dated((nights->first + (time_t)index) * DAY, DAY_FORMAT);
}

static void plot_measure(struct buffer *page, const struct nights *nights, enum measure measure) {
    static const char *const TITLES[] = {"Rows read", "New IDs", "Rejected rows", "Duration"};
    size_t count = vector_count(&nights->each), highest = 0;
    struct plot plot = {TITLES[measure], .of_seconds = measure == MEASURE_SECONDS,
                        .ticks = {date_of(nights, 0), {""}, date_of(nights, count - 1)}};
    if (count % 2 || count > 20)
        plot.ticks[1] = date_of(nights, count / 2);
    const struct night *each = nights->each.items;
    double width = 1 / (double)count, margin = count <= FEW_NIGHTS ? width / 8 : 0;
    for (size_t i = 0; i < count; i++) {
        double from = (double)i * width, value = each[i].measures[measure];
        vector_push(&plot.bars, {from + margin, from + width - margin, value, each[i].tone});
        highest = value >= each[highest].measures[measure] ? i : highest;
    }
    double peak = each[highest].measures[measure];
    plot.note = peak > 0
                    ? phrase("at most %s, on %s", (plot.of_seconds ? duration : figure)(peak).text,
                             date_of(nights, highest).text)
                    : phrase("none");
    plot_draw(page, &plot);
}

void nights_plot(struct buffer *page, const struct nights *nights) {
    uint64_t tally[TONE_COUNT] = {0};
    if (vector_count(&nights->each) < 2)
        return;
    for (size_t i = 0; i < vector_count(&nights->each); i++)
        tally[nights->each.items[i].tone]++;
    html(page, "<h2>Night by night <small class=legend>");
    for (enum tone tone = TONE_CLEAN; tone < TONE_COUNT; tone++)
        if (tally[tone])
            html(page, "<span><b class=\"%s\">%s</b> %s: %ju</span> ", TONES[tone].class,
                 tone ? TONES[tone].sign : "■", TONES[tone].name, tally[tone]);
    html(page, "</small></h2><div class=\"plots %s\">",
         vector_count(&nights->each) > FEW_NIGHTS ? "wide dense" : "");
    for (enum measure measure = MEASURE_ROWS; measure < MEASURE_COUNT; measure++)
        plot_measure(page, nights, measure);
    html(page, "</div>");
}
