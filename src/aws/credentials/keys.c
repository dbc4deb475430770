#include "aws/credentials/keys.h"

#include "base/files.h"
#include "base/json.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

bool fits_in_header(struct slice text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < ' ' || text.data[i] > '~')
            return false;
    return true;
}

static bool copy_key(char *room, size_t size, const char *key) {
    struct slice text = slice_of(key ? key : "");
    if (text.size >= size || !fits_in_header(text))
        return false;
    memcpy(room, text.data, text.size + 1);
    return true;
}

/* As in 2027-01-02T03:00:00Z, with any fraction of a second and any offset. */
static bool parse_expiry(const char *text, time_t *expiry) {
    struct tm fields = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &fields);
    if (rest && *rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");
    if (rest && *rest && strcmp(rest, "UTC") != 0)
        rest = strptime(rest, "%z", &fields);
    long offset = fields.tm_gmtoff;
    *expiry = timegm(&fields) - offset;
    return rest != NULL;
}

bool credentials_set(struct credentials *credentials, struct credentials_text text,
                     const char *origin, rekey_error *error) {
    credentials->expiry = 0;
    if (!copy_key(credentials->key_id, sizeof credentials->key_id, text.key_id) ||
        !copy_key(credentials->secret, sizeof credentials->secret, text.secret) ||
        !copy_key(credentials->token, sizeof credentials->token, text.token))
        return FAIL(error, "the AWS keys from %s are too long or hold a stray character", origin);
    if (!credentials->key_id[0] || !credentials->secret[0])
        return FAIL(error, "%s must give both an access key ID and a secret access key", origin);
    return !text.expiry || !*text.expiry || parse_expiry(text.expiry, &credentials->expiry) ||
           FAIL(error, "%s gave an Expiration that is no ISO 8601 time", origin);
}

bool credentials_parse(struct slice text, const char *token_name, const char *origin,
                       struct credentials *credentials, rekey_error *error) {
    /* jansson's own message is left out, because it quotes the text. */
    json_t *json = json_parse(text, 0);
    struct credentials_text keys = {json_string_value(json_object_get(json, "AccessKeyId")),
                                    json_string_value(json_object_get(json, "SecretAccessKey")),
                                    json_string_value(json_object_get(json, token_name)),
                                    json_string_value(json_object_get(json, "Expiration"))};
    bool ok = (json || FAIL(error, "%s did not give JSON", origin)) &&
              credentials_set(credentials, keys, origin, error);
    json_decref(json);
    return ok;
}

/* A quarter of an hour early; for keys with less than twice that left, half-way. A source that
 * fails, or gives keys that have expired, has an outage and is left alone for minutes. */
double credentials_refresh_delay(time_t expiry, time_t now, bool worked) {
    const double minute = 60;
    if (!expiry)
        return INFINITY;
    double left = difftime(expiry, now);
    if (left <= 0)
        return 5 * minute;
    return worked ? fmax(1, fmax(left - 15 * minute, left / 2))
                  : fmax(minute, fmin(5 * minute, left / 2));
}

/* ---- Tokens ---- */

bool token_trim(struct buffer *token, const char *what, rekey_error *error) {
    while (token->size &&
           (token->data[token->size - 1] == '\n' || token->data[token->size - 1] == '\r'))
        token->size--;
    return buffer_check(token, error) &&
           (fits_in_header(buffer_slice(token)) || FAIL(error, "%s holds a stray character", what));
}

bool token_read(const char *path, const char *what, struct buffer *token, rekey_error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL_ERRNO(error, "cannot open %s %s", what, path);
    bool ok = file_read_small(descriptor, path, token, error);
    close(descriptor);
    return ok && token_trim(token, what, error);
}
