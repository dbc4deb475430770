/* A table's name, or its ARN: arn:aws:dynamodb:eu-west-1:123456789012:table/NAME. */
#pragma once

#include "aws/endpoint.h"

struct table_name {
    char given[512]; /* as requests name it */
    char bare[256];
    bool is_arn;
    struct region region; /* of an ARN */
};

MUST_USE bool table_name_parse(const char *text, struct table_name *name, rekey_error *error);
