/* Choosing the first source of keys that the AWS tools would use. */
#pragma once

#include "aws/credentials/source.h"

/* Fails if the source that is asked for is one that rekey lacks, since the next would be someone
 * else. Free `source` after a failure too. */
MUST_USE bool credentials_choose(const struct aws_settings *settings,
                                 struct credentials_source **source, rekey_error *error);

/* Accepts NULL. */
void credentials_source_free(struct credentials_source *source);
