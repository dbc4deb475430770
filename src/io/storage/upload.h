/* Writes an object to S3, where it appears whole or not at all. */
#pragma once

#include "aws/s3/read.h"
#include "io/storage/storage.h"

extern const struct storage_writing S3_WRITING;

/* Whether this run has published the object and not yet closed it. If so, gives that version:
 * another run may have replaced it, where a local file would still be locked. */
bool upload_find_published(struct s3_target target, struct s3_object *object);
