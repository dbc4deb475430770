#include "aws/credentials.h"

#include "aws/dynamodb/attributes.h"
#include "base/json.h"

#include <math.h>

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

static bool set_keys(struct credentials *credentials, const char *key_id, const char *secret,
                     const char *token, const char *origin, rekey_error *error) {
    credentials->expiry = 0;
    if (!copy_key(credentials->key_id, sizeof credentials->key_id, key_id) ||
        !copy_key(credentials->secret, sizeof credentials->secret, secret) ||
        !copy_key(credentials->token, sizeof credentials->token, token))
        return FAIL(error, "the AWS keys from %s are too long or hold a stray character", origin);
    return (credentials->key_id[0] && credentials->secret[0]) ||
           FAIL(error, "%s must give both an access key ID and a secret access key", origin);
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

bool credentials_parse(struct slice text, const char *token_name, const char *origin,
                       struct credentials *credentials, rekey_error *error) {
    /* jansson's own message is left out, because it quotes the text. */
    json_t *json = json_parse(text, 0);
    const char *expiry = member_text(json, "Expiration");
    bool ok = (json || FAIL(error, "%s did not give JSON", origin)) &&
              set_keys(credentials, member_text(json, "AccessKeyId"),
                       member_text(json, "SecretAccessKey"), member_text(json, token_name), origin,
                       error) &&
              (!*expiry || parse_expiry(expiry, &credentials->expiry) ||
               FAIL(error, "%s gave an Expiration that is no ISO 8601 time", origin));
    json_decref(json);
    return ok;
}

/* A quarter of an hour early; for keys with less than twice that left, half-way. */
double credentials_refresh_delay(const struct credentials *credentials, time_t now) {
    if (!credentials->expiry)
        return INFINITY;
    double left = difftime(credentials->expiry, now);
    return fmax(1, fmax(left - 15 * 60, left / 2));
}

/* ---- Keys that are written down ---- */

static bool from_environment(const struct credentials_source *source,
                             struct credentials *credentials, rekey_error *error) {
    (void)source;
    return set_keys(credentials, environment("AWS_ACCESS_KEY_ID"),
                    environment("AWS_SECRET_ACCESS_KEY"), environment("AWS_SESSION_TOKEN"),
                    "the environment", error);
}

static bool has_keys(const json_t *section) {
    return section_value(section, "aws_access_key_id") ||
           section_value(section, "aws_secret_access_key");
}

static bool from_profile(const struct credentials_source *source, struct credentials *credentials,
                         rekey_error *error) {
    const struct profile *profile = source->profile;
    const json_t *section = has_keys(profile->credentials) ? profile->credentials : profile->config;
    return set_keys(credentials, section_value(section, "aws_access_key_id"),
                    section_value(section, "aws_secret_access_key"),
                    section_value(section, "aws_session_token"), "the AWS profile", error);
}

/* ---- Choosing ---- */

#define DELEGATE_ADVICE                                                                      \
    "which rekey leaves to the AWS CLI: set AWS_PROFILE to a new profile that has the line " \
    "`credential_process = aws configure export-credentials"

static bool check_supported(const struct profile *profile, rekey_error *error) {
    static const char *const methods[] = {"role_arn", "web_identity_token_file", "sso_session",
                                          "sso_start_url", "login_session"};
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (profile_value(profile, methods[i]))
            return FAIL(error, "the AWS profile \"%s\" uses %s, " DELEGATE_ADVICE " --profile %s`",
                        profile->name, methods[i], profile->name);
    /* The variable stays set for one who has taken the advice, since the CLI needs it. */
    if (environment("AWS_WEB_IDENTITY_TOKEN_FILE") &&
        (has_keys(profile->credentials) || !profile_value(profile, "credential_process")))
        return FAIL(error,
                    "AWS_WEB_IDENTITY_TOKEN_FILE asks for a web identity, " DELEGATE_ADVICE "`");
    return true;
}

static credentials_fetcher *first_source(const struct profile *profile) {
    if (has_keys(profile->credentials))
        return from_profile;
    if (profile_value(profile, "credential_process"))
        return credentials_from_process;
    if (has_keys(profile->config))
        return from_profile;
    if (environment("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") ||
        environment("AWS_CONTAINER_CREDENTIALS_FULL_URI"))
        return credentials_from_container;
    return setting_is_true(environment("AWS_EC2_METADATA_DISABLED")) ? NULL
                                                                     : credentials_from_instance;
}

bool credentials_choose(struct credentials_source *source, rekey_error *error) {
    if (environment("AWS_ACCESS_KEY_ID") || environment("AWS_SECRET_ACCESS_KEY")) {
        source->fetch = from_environment;
        return true;
    }
    if (!check_supported(source->profile, error))
        return false;
    source->fetch = first_source(source->profile);
    return source->fetch || FAIL(error, NO_CREDENTIALS);
}
