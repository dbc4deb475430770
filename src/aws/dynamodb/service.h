/* How DynamoDB's replies and errors are read. */
#pragma once

#include "aws/service.h"

/* The document of a successful reply is a JSON object. */
extern const struct aws_service DYNAMODB_SERVICE;
