/* How S3 answers. */
#pragma once

#include "aws/service.h"

/* The one name that all its ways to say so are given. */
#define S3_WRONG_REGION "WrongRegion"

extern const struct aws_service S3_SERVICE;
