/* The JSON report of a run. It quotes no cell. */
#pragma once

#include "run/run.h"

/* `failure` is what ended the run as a whole, or NULL. Gives NULL without memory. */
json_t *report_build(struct run *run, const rekey_error *failure);

/* Appends it as it is written. */
MUST_USE bool report_text(const json_t *report, struct buffer *text, rekey_error *error);
