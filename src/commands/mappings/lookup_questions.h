/* What `lookup` is asked: its arguments, or the lines of standard input, a batch at a time. */
#pragma once

#include "run/run.h"

/* Gets slices that are valid during the call. */
typedef bool questions_taker(void *context, const struct slice *questions, size_t count,
                             rekey_error *error);

/* With no `words`, reads standard input, and hands over each line as soon as it has come. A line is
 * read as one CSV cell, so it may be in quotes. */
MUST_USE bool questions_read(const struct run *run, struct words words, questions_taker *take,
                             void *context, rekey_error *error);
