/* `rekey report`: finds the reports, and writes their page. */
#pragma once

#include "base/runtime.h"

struct draw_request {
    const char **names; /* of reports and folders; "-" is standard input */
    size_t count;
    const char *page; /* "-" is standard output */
    const struct runtime *runtime;
};

MUST_USE bool draw_reports(const struct draw_request *request, size_t *drawn, rekey_error *error);
