/* From s3://BUCKET/KEY to where a request for it goes. */
#pragma once

#include "aws/endpoint.h"

#define S3_SCHEME "s3://"

/* For a text that starts with the scheme. A fault is wrong usage. */
MUST_USE bool s3_check_url(const char *url, rekey_error *error);

/* The rest take a checked URL. */

struct slice s3_bucket(const char *url);

/* Taken as it is, with no decoding. It is empty, or ends in a slash, for a folder. */
const char *s3_key(const char *url);

bool s3_is_folder(const char *url);

/* Writing to a folder is wrong usage. */
MUST_USE bool s3_check_is_object(const char *url, rekey_error *error);

/* Appends the encoded path of `key`, which names the bucket unless the endpoint's host now does. */
void s3_address(struct slice bucket, const char *key, struct endpoint *endpoint,
                struct buffer *path);
