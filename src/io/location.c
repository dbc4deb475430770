#include "io/location.h"

#include "aws/s3/address.h"

static bool has_scheme(const char *text) {
    size_t length =
        strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-");
    return length && slice_starts_with(slice_of(text + length), SLICE("://"));
}

bool location_parse(const char *text, enum location_type dash, struct location *location,
                    rekey_error *error) {
    *location = (struct location){!text                    ? LOCATION_NONE
                                  : strcmp(text, "-") == 0 ? dash
                                  : has_scheme(text)       ? LOCATION_S3
                                                           : LOCATION_PATH,
                                  text};
    if (!text || location->type != LOCATION_S3)
        return true;
    return slice_starts_with(slice_of(text), SLICE(S3_SCHEME))
               ? s3_check_url(text, error)
               : FAIL_AS(error, REKEY_USAGE,
                         "%s: rekey knows no such place; give a path, or s3://BUCKET/KEY", text);
}

const char *location_label(struct location location) {
    return location.type == LOCATION_STDIN    ? "stdin"
           : location.type == LOCATION_STDOUT ? "stdout"
                                              : location.text;
}

bool location_resolve(struct location location, struct path *resolved, rekey_error *error) {
    return location_is_standard(location)
               ? path_format(resolved, error, "%s", location_label(location))
               : storage_of(location)->resolve(location, resolved, error);
}

bool location_describe(struct location location, const struct runtime *runtime,
                       struct file_facts *facts, rekey_error *error) {
    return storage_of(location)->describe(location, runtime, facts, error) &&
           stop_check(runtime->stop, error);
}

bool location_make_folder(struct location location, rekey_error *error) {
    return location.type != LOCATION_PATH ||
           folder_make(path_folder(location.text).text, 0777, error);
}

bool location_check_writable(struct location location, const struct runtime *runtime,
                             rekey_error *error) {
    return location_is_standard(location) ||
           storage_of(location)->check_writable(location, runtime, error);
}

bool location_list(struct location folder, const struct runtime *runtime,
                   const struct folder_visitor *visitor, rekey_error *error) {
    return storage_of(folder)->list(folder, runtime, visitor, error);
}
