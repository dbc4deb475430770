/* Standard error: messages, and the progress of a run. */
#pragma once

#include "base/threads.h"
#include "cli/arguments.h"

/* One line, with "rekey: " before it and control characters escaped. */
PRINTF_LIKE(1) void say(const char *format, ...);

struct console {
    struct run *run;
    bool draws_bar, colours;
    bool started;
    pthread_t thread;

    struct monitor monitor; /* guards the rest, and standard error */
    bool bar_visible, stopping;
    const char *step; /* as last seen */
    double step_started;
};

/* Becomes the run's listener, and keeps its timeline. Shows a bar on a terminal, and elsewhere a
 * line every 30 seconds. */
void console_start(struct console *console, struct run *run, struct arguments *arguments);

/* Removes the bar. */
void console_stop(struct console *console);
