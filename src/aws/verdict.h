/* What came of an attempt, and how to say so. */
#pragma once

#include "aws/service.h"

struct verdict {
    enum verdict_kind kind;
    struct parsed_reply parsed; /* its document is the caller's to release */
};

struct verdict verdict_of(const struct aws_service *service, const struct http_reply *reply);

/* Says what went wrong with `operation`, and what to try. */
void verdict_explain(const struct aws_service *service, const struct verdict *verdict,
                     const struct http_reply *reply, const char *operation, rekey_error *error);
