/* Reads one version of an object in S3. */
#pragma once

#include "aws/s3/read.h"
#include "io/storage/storage.h"

extern const struct storage_reading S3_READING;

struct file_facts object_facts(const struct s3_object *object);
