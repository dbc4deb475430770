/* Writing objects, at once or in parts. S3 holds each body against its CRC-32. */
#pragma once

#include "aws/s3/read.h"
#include "base/uuid.h"

#define S3_PARTS_MAX 10000

MUST_USE bool s3_put(struct s3_target target, struct slice bytes, struct s3_etag *etag,
                     rekey_error *error);

/* Start from zeros. */
struct s3_multipart {
    char id[1024]; /* encoded; empty unless there is an upload to complete or abort */
    char writer[sizeof((struct s3_object){0}.writer)];
    struct buffer manifest;
};

struct s3_part {
    unsigned number; /* from 1 */
    struct s3_etag etag;
    char checksum[sizeof "AAAAAA=="];
};

/* Parts grow, so that S3's largest object fits into their number. */
size_t s3_part_size(unsigned number);

MUST_USE bool s3_multipart_create(struct s3_target target, struct s3_multipart *multipart,
                                  rekey_error *error);

/* Fills in all but the part's number. Thread-safe. */
MUST_USE bool s3_multipart_send(struct s3_target target, const struct s3_multipart *multipart,
                                struct s3_part *part, struct slice bytes, rekey_error *error);

/* For each part that was sent, in order. */
void s3_multipart_add(struct s3_multipart *multipart, const struct s3_part *part);

MUST_USE bool s3_multipart_complete(struct s3_target target, struct s3_multipart *multipart,
                                    struct s3_etag *etag, rekey_error *error);

/* Aborts the upload unless it is complete. Says so if that fails, since parts are billed. */
void s3_multipart_close(struct s3_target target, struct s3_multipart *multipart);
