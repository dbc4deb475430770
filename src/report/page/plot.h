/* A plot of bars over time, in SVG that fits any width without scaling its text. */
#pragma once

#include "base/text.h"
#include "base/vector.h"
#include "report/page/digest.h"

struct bar {
    double from, to; /* shares of the width, from 0 to 1 */
    double value;
    enum tone tone; /* any but clean is also marked with its sign */
};

struct plot {
    const char *title;
    struct short_text note;
    struct short_text ticks[3]; /* under the start, the middle and the end */
    bool of_seconds;
    VECTOR(struct bar) bars;
};

/* Also frees the bars. */
void plot_draw(struct buffer *page, struct plot *plot);
