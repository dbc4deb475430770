#include "base/runtime.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

void runtime_say(const struct runtime *runtime, const char *format, ...) {
    if (!runtime->say)
        return;
    char line[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    runtime->say(runtime->listener, line);
}
