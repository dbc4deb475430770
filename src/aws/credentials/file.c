/* Keys that are written in the credentials file, or else in the config file. */
#include "aws/credentials/source.h"

bool credentials_from_file(const struct credentials_source *source, struct fetch_terms terms,
                           struct credentials *credentials, rekey_error *error) {
    (void)terms;
    const struct profile *profile = &source->profile;
    const json_t *section =
        section_has_keys(profile->credentials) ? profile->credentials : profile->config;
    struct credentials_text text = {.key_id = section_value(section, "aws_access_key_id"),
                                    .secret = section_value(section, "aws_secret_access_key"),
                                    .token = section_value(section, "aws_session_token")};
    return credentials_set(credentials, text, "the AWS profile", error);
}
