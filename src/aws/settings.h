/* What a client shares with those that fetch its keys. */
#pragma once

#include "aws/endpoint.h"
#include "base/runtime.h"

struct aws_settings {
    struct runtime runtime;
    struct profile profile;
    struct region region;
};
