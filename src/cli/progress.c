#include "cli/progress.h"

#include "base/text.h"

#include <math.h>

enum {
    BAR_WIDTH_MIN = 10,
    BAR_WIDTH_MAX = 30,
    FIGURES_WIDTH = 66 /* set aside, so that the bar keeps its size as the figures change */
};

static double fraction_done(const struct progress_figures *progress) {
    return fmin((double)progress->done / (double)progress->total, 1);
}

static struct short_text time_left(double seconds) {
    unsigned whole = (unsigned)fmin(ceil(seconds), 1e9);
    return whole >= 3600 ? phrase("%uh %02um", whole / 3600, whole / 60 % 60)
           : whole >= 60 ? phrase("%um %02us", whole / 60, whole % 60)
                         : phrase("%us", whole);
}

struct line {
    struct buffer *text;
    size_t start, width;
};

static void add_figure(struct line line, const char *figure, const char *unit) {
    size_t before = line.text->size;
    buffer_printf(line.text, "%s%s%s", before > line.start ? ", " : "", figure, unit);
    if (line.text->size - line.start > line.width)
        line.text->size = before;
}

void progress_line(const struct progress_figures *progress, size_t width, struct buffer *text) {
    struct line line = {text, text->size, width};
    if (progress->step)
        add_figure(line, progress->step, "");
    if (progress->total) {
        double done = fraction_done(progress);
        add_figure(line, grouped((uint64_t)(done * 100)).text, "%");
        if (done > 0)
            add_figure(line, time_left(progress->seconds * (1 - done) / done).text, " left");
    } else {
        add_figure(line, grouped(progress->step ? progress->done : progress->rows).text,
                   progress->step ? " done" : " rows");
    }
    if (!progress->step)
        add_figure(line, grouped((uint64_t)((double)progress->rows / progress->seconds)).text,
                   " rows/s");
    if (progress->created)
        add_figure(line, grouped(progress->created).text, " created");
    if (progress->throttled)
        add_figure(line, grouped(progress->throttled).text, " throttled");
    if (progress->write_units)
        add_figure(line, grouped(progress->write_units).text, " write units");
}

void progress_bar(const struct progress_figures *progress, size_t width, bool colours,
                  struct buffer *text) {
    const size_t frame = strlen("[] ");
    if (progress->total && width >= FIGURES_WIDTH + BAR_WIDTH_MIN + frame) {
        size_t cells = size_min(width - FIGURES_WIDTH - frame, BAR_WIDTH_MAX);
        size_t filled = (size_t)(fraction_done(progress) * (double)cells);
        buffer_printf(text, "[%s", colours ? "\033[32m" : "");
        for (size_t i = 0; i < cells; i++)
            buffer_append_slice(text, i < filled ? SLICE("#") : SLICE(" "));
        buffer_printf(text, "%s] ", colours ? "\033[0m" : "");
        width -= cells + frame;
    }
    progress_line(progress, width, text);
}
