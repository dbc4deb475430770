#include "report/page/plot.h"

#include "report/page/html.h"

#include <math.h>

/* The least round number that is no smaller, and whose half is round too. */
static double round_up(double value) {
    static const double STEPS[] = {1, 2, 3, 4, 6, 8, 10};
    double power = pow(10, floor(log10(value)));
    size_t i = 0;
    while (i + 1 < COUNT_OF(STEPS) && STEPS[i] * power < value)
        i++;
    return STEPS[i] * power;
}

static struct short_text compact(double value) {
    return value >= 1e9   ? phrase("%.3gB", value / 1e9)
           : value >= 1e6 ? phrase("%.3gM", value / 1e6)
           : value >= 1e3 ? phrase("%.3gk", value / 1e3)
                          : phrase("%.3g", value);
}

/* Draws the grid, and returns the value at its top. */
static double draw_scale(struct buffer *page, const struct plot *plot) {
    double peak = 0;
    for (size_t i = 0; i < vector_count(&plot->bars); i++)
        peak = fmax(peak, plot->bars.items[i].value);
    double unit = !plot->of_seconds || peak < 120 ? 1 : peak < 7200 ? 60 : 3600;
    const char *suffix = !plot->of_seconds ? "" : unit == 1 ? " s" : unit == 60 ? " min" : " h";
    double top = round_up(fmax(peak / unit, plot->of_seconds ? 0.01 : 2));
    for (int half = 0; half <= 2; half++) {
        double y = 100 - 50 * half;
        html(page,
             "<line x2=\"100%%\" y1=\"%g%%\" y2=\"%g%%\"/>"
             "<text class=end x=-8 dy=4 y=\"%g%%\">%s%s</text>",
             y, y, y, compact(top * half / 2).text, half ? suffix : "");
    }
    html(
        page,
        "<text y=\"100%%\" dy=20>%s</text><text class=middle x=\"50%%\" y=\"100%%\" dy=20>%s</text>"
        "<text class=end x=\"100%%\" y=\"100%%\" dy=20>%s</text>",
        plot->ticks[0].text, plot->ticks[1].text, plot->ticks[2].text);
    return top * unit;
}

/* With a `top` of 0, draws a band of full height behind each bar. */
static void draw_bars(struct buffer *page, const struct plot *plot, enum tone tone, double top) {
    html(page, "<path class=\"%s %s\" d=\"", TONES[tone].class, top > 0 ? "bars" : "bands");
    for (size_t i = 0; i < vector_count(&plot->bars); i++) {
        const struct bar *bar = &plot->bars.items[i];
        /* A small value must not pass for none. */
        double height = top == 0 ? 100 : bar->value > 0 ? fmax(100 * bar->value / top, 1) : 0;
        if (bar->tone == tone && height > 0)
            html(page, "M%g 100V%gH%gV100", bar->from * 100, 100 - height, bar->to * 100);
    }
    html(page, "\"/>");
}

static void draw_signs(struct buffer *page, const struct plot *plot, enum tone tone) {
    for (size_t i = 0; i < vector_count(&plot->bars); i++) {
        const struct bar *bar = &plot->bars.items[i];
        if (bar->tone == tone)
            html(page, "<text class=\"middle sign %s\" x=\"%g%%\" y=-5>%s</text>",
                 TONES[tone].class, (bar->from + bar->to) * 50, TONES[tone].sign);
    }
}

void plot_draw(struct buffer *page, struct plot *plot) {
    html(page, "<figure><figcaption><b>%s</b> %s</figcaption><svg role=img aria-label=\"%s: %s\">",
         plot->title, plot->note.text, plot->title, plot->note.text);
    double top = draw_scale(page, plot);
    html(page, "<svg viewBox=\"0 0 100 100\" preserveAspectRatio=none>");
    for (enum tone tone = TONE_CLEAN; tone < TONE_COUNT; tone++) {
        if (tone == TONE_MISSING || tone == TONE_FAILED)
            draw_bars(page, plot, tone, 0);
        draw_bars(page, plot, tone, top);
    }
    html(page, "</svg>");
    for (enum tone tone = TONE_MISSING; tone < TONE_COUNT; tone++)
        draw_signs(page, plot, tone);
    html(page, "</svg></figure>\n");
    page->failed |= plot->bars.bytes.failed;
    vector_free(&plot->bars);
}
