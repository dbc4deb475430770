#include "cli/console.h"

#include "base/clock.h"
#include "cli/progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define BAR_DELAY_SECONDS 0.5
#define TICK_SECONDS 0.2
#define LINE_SECONDS 30.0

#define ERASE_LINE "\r\033[K"

void say(const char *format, ...) {
    char line[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "rekey: %s\n", escaped(line).text);
}

static void erase_bar(struct console *console) {
    if (console->bar_visible)
        fputs(ERASE_LINE, stderr);
    console->bar_visible = false;
}

static void say_for_run(void *listener, const char *line) {
    struct console *console = listener;
    monitor_lock(&console->monitor);
    erase_bar(console);
    say("%s", line);
    monitor_unlock(&console->monitor);
}

static size_t terminal_width(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

static void show_progress(struct console *console) {
    struct run *run = console->run;
    struct dynamodb_usage usage;
    meter_read(&run->meter, &usage);
    const struct progress *now = run->runtime->progress;
    const char *step = console->step;
    double seconds = clock_now() - run->started;
    struct progress_figures progress = {step,
                                        step ? now->step_total : now->bytes_total,
                                        step ? now->step_done : now->bytes_done,
                                        now->rows,
                                        now->created,
                                        usage.throttled,
                                        (uint64_t)usage.write_units,
                                        seconds - (step ? console->step_started : 0)};
    struct buffer text = {0};
    if (console->draws_bar) {
        /* The last column stays free, since filling it wraps some terminals. */
        progress_bar(&progress, terminal_width() - 1, console->colours, &text);
        fprintf(stderr, ERASE_LINE "%s", buffer_string(&text));
        console->bar_visible = true;
    } else {
        progress_line(&progress, SIZE_MAX, &text);
        say("%s", buffer_string(&text));
    }
    buffer_free(&text);
}

static void *watch_run(void *context) {
    struct console *console = context;
    struct run *run = console->run;
    double due = console->draws_bar ? BAR_DELAY_SECONDS : LINE_SECONDS;
    monitor_lock(&console->monitor);
    while (!console->stopping) {
        double seconds = clock_now() - run->started;
        const char *step = run->runtime->progress->step;
        if (step != console->step)
            console->step_started = seconds;
        console->step = step;
        meter_sample(&run->meter, seconds, run->runtime->progress->rows, false);
        if (seconds >= due && !run->runtime->quiet) {
            show_progress(console);
            due = seconds + (console->draws_bar ? 0 : LINE_SECONDS);
        }
        monitor_wait_for(&console->monitor, TICK_SECONDS);
    }
    monitor_unlock(&console->monitor);
    return NULL;
}

void console_start(struct console *console, struct run *run, struct arguments *arguments) {
    const char *terminal = getenv("TERM"), *no_colour = getenv("NO_COLOR");
    const char *output = arguments->destination.file;
    bool data_on_screen = output && strcmp(output, "-") == 0 && isatty(STDOUT_FILENO);
    *console = (struct console){.run = run,
                                .draws_bar = isatty(STDERR_FILENO) && !data_on_screen &&
                                             !(terminal && strcmp(terminal, "dumb") == 0),
                                .colours = !no_colour || !*no_colour,
                                .monitor = MONITOR_INIT};
    arguments->runtime.say = say_for_run;
    arguments->runtime.listener = console;
    /* The run can do without a display and a timeline. */
    console->started = thread_start(&console->thread, watch_run, console, &(rekey_error){0});
}

void console_stop(struct console *console) {
    monitor_lock(&console->monitor);
    console->stopping = true;
    erase_bar(console);
    monitor_wake_all(&console->monitor);
    monitor_unlock(&console->monitor);
    if (console->started)
        pthread_join(console->thread, NULL);
}
