#include "aws/s3/address.h"

#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

struct slice s3_bucket(const char *url) {
    url += strlen(S3_SCHEME);
    return (struct slice){url, strcspn(url, "/")};
}

const char *s3_key(const char *url) {
    struct slice bucket = s3_bucket(url);
    return bucket.data + bucket.size + (bucket.data[bucket.size] == '/');
}

bool s3_is_folder(const char *url) {
    return !*s3_key(url) || slice_ends_with(slice_of(url), SLICE("/"));
}

bool s3_check_is_object(const char *url, rekey_error *error) {
    return !s3_is_folder(url) ||
           FAIL_AS(error, REKEY_USAGE, "%s is a folder; name an object in it", url);
}

bool s3_check_url(const char *url, rekey_error *error) {
    struct slice bucket = s3_bucket(url);
    return (bucket.size && *bucket.data != '.' &&
            strspn(bucket.data, HOST_LETTERS "._ABCDEFGHIJKLMNOPQRSTUVWXYZ") == bucket.size) ||
           FAIL_AS(error, REKEY_USAGE, "%s names no bucket; write s3://BUCKET/KEY", url);
}

/* AWS's certificates cover no name with a dot, and other servers seldom have a host for each. */
static bool may_be_host(struct slice bucket, const struct endpoint *endpoint) {
    const size_t longest_label = 63;
    return !endpoint->is_configured && bucket.size <= longest_label &&
           strspn(bucket.data, HOST_LETTERS) == bucket.size;
}

void s3_address(struct slice bucket, const char *key, struct endpoint *endpoint,
                struct buffer *path) {
    struct url *url = &endpoint->url;
    if (may_be_host(bucket, endpoint))
        snprintf(url->authority, sizeof url->authority, "%.*s.%.128s", SLICE_ARGS(bucket),
                 url->host);
    else
        buffer_printf(path, "/%.*s", SLICE_ARGS(bucket));
    if (*key || !path->size)
        buffer_append_slice(path, SLICE("/"));
    url_append_encoded(path, slice_of(key), "/");
}
