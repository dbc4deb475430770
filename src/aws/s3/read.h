/* Reading objects and listings. */
#pragma once

#include "aws/s3/client.h"

/* Differs between the versions of an object. Without its quotes. */
struct s3_etag {
    char text[128];
};

MUST_USE bool s3_etag_parse(const char *text, struct s3_etag *etag, rekey_error *error);

/* Who wrote an object in parts, kept in its metadata. */
#define S3_WRITER_HEADER "x-amz-meta-rekey-upload"

struct s3_object {
    struct s3_etag etag; /* empty if there is no such object */
    uint64_t size;
    time_t modified;
    char writer[40];
};

/* An object that may not be read counts as absent. */
MUST_USE bool s3_describe(struct s3_target target, struct s3_object *object, rekey_error *error);

/* Sets `bytes` to `size` bytes from `offset` on, or fewer at the object's end. An `object` with no
 * ETag is filled in; otherwise this fails unless the version is still the same. */
MUST_USE bool s3_read(struct s3_target target, struct s3_object *object, uint64_t offset,
                      size_t size, struct buffer *bytes, rekey_error *error);

struct s3_visitor {
    /* `name` is the rest of the key. It has a NUL after it, and may hold others. */
    bool (*visit)(void *context, struct slice name, const struct s3_object *object,
                  rekey_error *error);
    void *context;
};

/* Visits every key that starts with the folder's. */
MUST_USE bool s3_list(struct s3_target folder, struct s3_visitor visitor, rekey_error *error);

/* For one page of that. Sets `token` to the next page's, or to NULL. */
MUST_USE bool s3_visit_page(const json_t *page, const char *prefix, struct s3_visitor visitor,
                            const char **token, rekey_error *error);
