/* A run's figures as a Prometheus text file, for node_exporter's text-file collector. */
#pragma once

#include "report/exit_code.h"

/* After a failure, the time of the last success is carried over from the file that is replaced. */
MUST_USE bool metrics_write(const char *path, json_t *report, enum exit_code code,
                            rekey_error *error);
