/* A report in a few lines, on standard error. */
#pragma once

#include <jansson.h>

/* `report_path` is NULL if the report was not written. */
void summary_print(json_t *report, const char *report_path);
