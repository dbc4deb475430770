/* A store as the lines that DynamoDB's import from S3 makes a new table of. */
#pragma once

#include "store/digest.h"

/* The item that makes the table an unfinished copy of the store with these settings. */
MUST_USE bool seed_append_settings(struct buffer *lines, const struct settings *settings,
                                   struct mapping_digest digest, rekey_error *error);

void seed_append_mapping(struct buffer *lines, const struct settings *settings,
                         const struct mapping *mapping);
